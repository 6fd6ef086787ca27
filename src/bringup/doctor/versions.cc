#include "bringup/doctor/versions.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include "core/fail.h"

namespace foveal::doctor {
namespace {

/// With these versions of the subject, the partner must have one of those.
///
/// Versions are words: a pattern, or a range "first..last" whose last may be left out.
struct Pairing {
  std::string_view subject;
  std::string_view versions;
  std::string_view partner;
  std::string_view wanted;
  std::string_view remedy;
  Finding::Severity severity = Finding::Severity::problem;
};

/// In place of `wanted`: the subject's own version, without a suffix.
constexpr std::string_view kSame = "=";

constexpr std::string_view kOrtRemedy =
    "install that version, or an ONNX Runtime that was built for the one you have";
constexpr std::string_view kNvidiaRemedy =
    "update the NVIDIA driver, or use an older CUDA and runtimes that were built for it";
constexpr std::string_view kCannRemedy =
    "install that CANN, or the torch_npu that was released with yours";
constexpr std::string_view kPythonRemedy = "make the environment with such a Python";

constexpr std::array kPairings = std::to_array<Pairing>({
    // ONNX Runtime's packages on PyPI.
    {"onnxruntime-cuda", "1.16..1.18", "cudart", "11..11", kOrtRemedy},
    {"onnxruntime-cuda", "1.16..1.18", "cudnn", "8..8", kOrtRemedy},
    {"onnxruntime-cuda", "1.19..1.26", "cudart", "12..12", kOrtRemedy},
    {"onnxruntime-cuda", "1.27..1.32", "cudart", "13..13", kOrtRemedy},
    {"onnxruntime-cuda", "1.19..1.32", "cudnn", "9..9", kOrtRemedy},

    // NVIDIA's "Minor Version Compatibility".
    {"cudart", "11..11", "nvidia-driver", "450..", kNvidiaRemedy},
    {"cudart", "12..12", "nvidia-driver", "525..", kNvidiaRemedy},
    {"cudart", "13..13", "nvidia-driver", "580..", kNvidiaRemedy},
    {"cuda", "*", "nvidia-driver", kSame,
     "reboot if the driver was just updated; otherwise install both from one release"},

    // COMPATIBILITY.en.md of Ascend/pytorch.
    {"torch_npu", "2.12.0 2.11.0 2.10.0.post4 2.9.0.post6 2.7.1.post8", "ascend", "9.1.0*",
     kCannRemedy},
    {"torch_npu", "2.9.0.post2 2.8.0.post4 2.7.1.post4", "ascend", "9.0.0*", kCannRemedy},
    {"torch_npu", "2.9.0 2.8.0.post2 2.7.1.post2 2.6.0.post5", "ascend", "8.5.0*", kCannRemedy},
    {"torch_npu", "2.8.0 2.7.1 2.6.0.post3 2.1.0.post17", "ascend", "8.3.RC1*", kCannRemedy},
    {"torch_npu", "2.6.0 2.5.1.post1 2.1.0.post13", "ascend", "8.2.RC1*", kCannRemedy},
    {"torch_npu", "2.5.1 2.4.0.post4 2.3.1.post6 2.1.0.post12", "ascend", "8.1.RC1*", kCannRemedy},
    {"torch_npu", "2.4.0.post2 2.3.1.post4 2.1.0.post10", "ascend", "8.0.0*", kCannRemedy},
    {"torch_npu", "2.4.0 2.3.1.post2 2.1.0.post8", "ascend", "8.0.RC3*", kCannRemedy},
    {"torch_npu", "2.3.1 2.2.0.post2 2.1.0.post6 1.11.0.post14", "ascend", "8.0.RC2*", kCannRemedy},
    {"torch_npu", "*", "torch", kSame, "install torch and torch_npu of one version"},
    {"torch_npu", "2.11..2.13", "python", "3.10..3.14", kPythonRemedy},
    {"torch_npu", "2.9..2.10", "python", "3.10..3.13", kPythonRemedy},
    {"torch_npu", "2.7..2.8", "python", "3.9..3.13", kPythonRemedy},
    {"torch_npu", "2.5..2.6", "python", "3.9..3.11", kPythonRemedy},
    {"torch_npu", "2.1..2.1 2.3..2.4", "python", "3.8..3.11", kPythonRemedy},
    {"torch_npu", "2.2..2.2", "python", "3.8..3.10", kPythonRemedy},

    // HailoRT refuses a driver of any other version.
    {"hailo", "*", "hailo-driver", kSame,
     "install HailoRT and its PCIe driver from one release, and reboot"},
    {"hailo-chip", "Hailo-8", "hailo", "4..4", "install HailoRT 4 and its driver"},

    // librknnrt warns of an older driver, and goes on.
    {"rknn", "1.5.2..", "rknpu-driver", "0.8.8..",
     "update the board's kernel, which the driver is part of", Finding::Severity::note},
});

std::vector<int> numbers_of(std::string_view version) {
  std::vector<int> numbers;
  for (const char* at = version.begin(); at != version.end(); ++at) {
    int number = 0;
    const auto [end, error] = std::from_chars(at, version.end(), number);
    if (error != std::errc()) {
      break;
    }
    numbers.push_back(number);
    at = end;
    if (at == version.end() || *at != '.') {
      break;
    }
  }
  return numbers;
}

bool is_among(const std::string& version, std::string_view words) {
  return std::ranges::any_of(split(words, " "), [&](const std::string& word) {
    const std::size_t dots = word.find("..");
    if (dots == std::string::npos) {
      return matches(word, version);
    }
    return !is_older(version, word.substr(0, dots)) && !is_older(word.substr(dots + 2), version);
  });
}

/// One word of `wanted`, for a message.
std::string in_words(std::string_view word) {
  const std::size_t dots = word.find("..");
  if (dots == std::string_view::npos) {
    return std::string(word.substr(0, word.find('*')));
  }
  const std::string_view first = word.substr(0, dots);
  const std::string_view last = word.substr(dots + 2);
  if (last.empty()) {
    return fmt::format("{} or later", first);
  }
  return first == last ? std::string(first) : fmt::format("{} to {}", first, last);
}

bool has_same_parties(const Pairing& a, const Pairing& b) {
  return a.subject == b.subject && a.partner == b.partner;
}

/// Whether `version` is beyond every row for this pairing's subject and partner.
bool is_newer_than_table(const std::string& version, const Pairing& pairing) {
  const auto ends_before = [&](const std::string& word) {
    const std::size_t dots = word.find("..");
    return is_older(dots == std::string::npos ? word : word.substr(dots + 2), version);
  };
  return std::ranges::all_of(kPairings, [&](const Pairing& row) {
    return !has_same_parties(row, pairing) ||
           std::ranges::all_of(split(row.versions, " "), ends_before);
  });
}

bool is_first_of_its_parties(const Pairing& pairing) {
  return &pairing == std::ranges::find_if(kPairings, [&](const Pairing& row) {
    return has_same_parties(row, pairing);
  });
}

std::optional<Finding> judge(const Pairing& pairing, const Component& subject,
                             const Component& partner) {
  const std::string& version = subject.version;
  const std::string& has = partner.version;
  if (version.empty() || has.empty() || contains(subject.linked, pairing.partner)) {
    return std::nullopt;
  }
  const std::string name(pairing.subject.substr(0, pairing.subject.rfind("-chip")));
  const std::string title = join({subject.title, version}, " ");
  if (is_first_of_its_parties(pairing) && is_newer_than_table(version, pairing)) {
    return Finding{Finding::Severity::note, name,
                   fmt::format("{} is newer than Foveal's table, and is not checked against {} {}",
                               title, partner.title, has),
                   "look the pair up in its maker's release notes, or update Foveal"};
  }
  const bool same = pairing.wanted == kSame;
  const bool suits =
      same ? !is_older(version, has) && !is_older(has, version) : is_among(has, pairing.wanted);
  if (suits || !is_among(version, pairing.versions)) {
    return std::nullopt;
  }
  return Finding{pairing.severity, name,
                 fmt::format("{} goes with {} {}, and this box has {}", title, partner.title,
                             same ? "of the same version" : in_words(pairing.wanted), has),
                 std::string(pairing.remedy)};
}

}  // namespace

std::vector<Finding> mismatches(const Components& components) {
  std::vector<Finding> found;
  for (const Pairing& pairing : kPairings) {
    const auto subject = components.find(pairing.subject);
    const auto partner = components.find(pairing.partner);
    if (subject == components.end() || partner == components.end()) {
      continue;
    }
    if (std::optional finding = judge(pairing, subject->second, partner->second)) {
      found.push_back(std::move(*finding));
    }
  }
  return found;
}

bool is_older(std::string_view version, std::string_view other) {
  const std::vector<int> ours = numbers_of(version);
  const std::vector<int> theirs = numbers_of(other);
  const auto [our, their] = std::ranges::mismatch(ours, theirs);
  return our != ours.end() && their != theirs.end() && *our < *their;
}

std::string version_in(std::string_view text) {
  using namespace std::string_view_literals;
  for (const std::string& word : split(text, " \t\r\n:=\"\0"sv)) {
    const std::string bare = word.substr(word.starts_with('v') ? 1 : 0);
    if (numbers_of(bare).size() > 1) {
      return bare;
    }
  }
  return {};
}

}  // namespace foveal::doctor
