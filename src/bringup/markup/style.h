#pragma once

#include <string_view>

namespace foveal::markup {

inline constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2230; --soft: #5c6678;
  --line: #e2e5eb; --mark: #3467d6; --pass: #16794a; --warn: #96600a; --fail: #c22f2f; }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151c; --card: #1a202a; --ink: #e5e9f0; --soft: #9aa5b6; --line: #2d3644;
    --mark: #6c9bff; --pass: #4cc38a; --warn: #e2ab4b; --fail: #ff7b72; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 28px 20px; max-width: 1020px; background: var(--page);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
header { display: flex; gap: 18px; align-items: center; margin-bottom: 20px; }
h1 { margin: 0; font-size: 24px; line-height: 1.25; }
h2 { margin: 0 0 4px; font-size: 17px; }
h3 { margin: 18px 0 0; font-size: 15px; }
p { margin: 0 0 10px; }
header p, p:last-child { margin: 0; }
section { margin-bottom: 14px; padding: 18px 22px; background: var(--card); border-radius: 10px;
  border: 1px solid var(--line); break-inside: avoid; }
.soft, figcaption, thead, dt, li { color: var(--soft); }
.pass { --status: var(--pass); } .warn { --status: var(--warn); }
.fail { --status: var(--fail); } .skipped { --status: var(--soft); }
#verdict { flex: none; padding: 10px 22px; border-radius: 10px; background: var(--status);
  color: var(--card); font-size: 26px; font-weight: 700; }
.status { display: inline-block; width: 68px; border: 1px solid; border-radius: 20px;
  color: var(--status); font-size: 12px; font-weight: 600; text-align: center; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 5px 12px 5px 0; text-align: left; vertical-align: baseline; }
th { font-weight: 600; white-space: nowrap; }
thead th { font-size: 13px; font-weight: 400; }
tr + tr { border-top: 1px solid var(--line); }
#steps td:last-child { width: 100%; }
ul { margin: 2px 0; padding-left: 18px; font-size: 14px; }
.figures { overflow-x: auto; margin: 8px 0; }
.figures td, .figures thead th + th { text-align: right; white-space: nowrap;
  font-variant-numeric: tabular-nums; }
.figures tbody th { font-weight: 400; white-space: normal; min-width: 7em; }
.figures td.bar { width: 30%; min-width: 60px; }
.bar div { height: 10px; border-radius: 2px; background: var(--mark); }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 3px 18px; margin: 8px 0 0;
  align-content: start; }
dd { margin: 0; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(240px, 1fr)); gap: 18px; }
.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(220px, 1fr));
  gap: 12px; }
figure { margin: 6px 0 0; font-size: 13px; }
img { display: block; max-width: 100%; max-height: 420px; border-radius: 6px; }
code { font-size: 13px; }
pre { margin: 8px 0 0; font-size: 13px; white-space: pre-wrap; }
svg { display: block; width: 100%; margin: 8px 0; overflow: visible; font-size: 12px; }
text { fill: var(--soft); } .middle { text-anchor: middle; } .end { text-anchor: end; }
path { fill: none; stroke: var(--soft); } .grid { stroke: var(--line); }
.guide { stroke-dasharray: 2 3; } .trend { stroke: var(--mark); opacity: .45; }
.limit { stroke: var(--fail); stroke-width: 1.5; stroke-dasharray: 6 4; }
.mark { fill: var(--mark); } .weak { fill: var(--warn); } .bad { fill: var(--fail); }
.track { fill: var(--line); }
)";

}  // namespace foveal::markup
