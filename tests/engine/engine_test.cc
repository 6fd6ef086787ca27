
#include "foveal/engine.h"

#include <atomic>
#include <future>
#include <thread>

#include "foveal/pipeline.h"
#include "pipeline/loading/threads.h"
#include "support/guarded.h"
#include "support/support.h"

namespace foveal {
namespace {

constexpr const char* kExample = FOVEAL_SOURCE_DIR "/examples/inspection/";

Recipe example(int threads) {
  return Recipe::load(std::string(kExample) + "recipe.toml")
      .set("run.threads", std::to_string(threads));
}

Image gray_frame(int width) { return test::Random(0).image({PixelFormat::gray, width, 8}); }

TEST(Engine, DeliversASequenceInOrderWhenALaterFrameFinishesFirst) {
  std::vector<int> widths;
  const auto deliver = [&](const Answer& answer) {
    widths.push_back(std::get<Result>(answer.outcome).size.width);
  };
  {
    Engine engine(example(2));
    const auto after_the_second = [&](const ReadPlan&) {
      while (engine.status().devices[0].frames == 0) {
        std::this_thread::yield();
      }
      return gray_frame(1);
    };
    engine.submit({.read = after_the_second, .sequence = "belt"}, deliver);
    engine.submit({.read = [](const ReadPlan&) { return gray_frame(2); }, .sequence = "belt"},
                  deliver);
    engine.drain();
  }
  EXPECT_THAT(widths, testing::ElementsAre(1, 2));
}

TEST(Engine, WaitsForRoomInASequenceOnlyUntilTheDeadline) {
  std::promise<void> may_deliver;
  std::vector<bool> has_result;
  Engine engine(example(1));
  const auto deliver = [&, gate = may_deliver.get_future().share()](const Answer& answer) {
    gate.wait();
    has_result.push_back(std::holds_alternative<Result>(answer.outcome));
  };
  const auto read = [](const ReadPlan&) { return gray_frame(1); };
  for (int i = 0; i < 4; ++i) {
    engine.submit({.read = read, .sequence = "belt"}, deliver);
  }
  engine.submit(
      {.read = read, .options = {.deadline = std::chrono::milliseconds(1)}, .sequence = "belt"},
      deliver);
  may_deliver.set_value();
  engine.drain();
  EXPECT_THAT(has_result, testing::ElementsAre(true, true, true, true, false));
}

TEST(Engine, AnswersEachOfASequenceOnceAndHoldsOnlyAFew) {
  constexpr int kJobs = 60;
  std::atomic<int> delivered = 0;
  std::vector<int> failed;
  Engine engine(example(3), kJobs);
  for (int i = 0; i < kJobs; ++i) {
    const auto read = [i](const ReadPlan&) {
      return i % 20 == 7 ? decode_image({}) : gray_frame(i + 1);
    };
    engine.submit({.read = read, .sequence = "files"}, [&, i](const Answer& answer) {
      EXPECT_EQ(delivered++, i);
      if (std::holds_alternative<Error>(answer.outcome)) {
        failed.push_back(i);
      }
    });
    EXPECT_LE(i - delivered, 12);
  }
  engine.drain();
  EXPECT_EQ(delivered, kJobs);
  EXPECT_THAT(failed, testing::ElementsAre(7, 27, 47));
}

TEST(Engine, SharesOneThreadBudgetWithTheRuntime) {
  const auto threads_now = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
  };
  const Pipeline runtime_is_loaded(example(1));
  const auto before = threads_now();
  const Engine engine(example(4), 2);
  // Those that warmed up may still be leaving. One more sleeps: the watchdog.
  for (int i = 0; i < 1000 && threads_now() - before > 5; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_EQ(threads_now() - before, 5);
}

TEST(Engine, GivesManyCallersThePipelinesResults) {
  const std::filesystem::path part = std::string(kExample) + "images/part-2.jpg";
  const Box expected = Pipeline(example(1)).run(part).detections.at(0).box;
  const Image frame = read_image(part);
  std::atomic<bool> is_released = false;
  std::future<Result> last;
  {
    Engine engine(example(2));
    std::future missing = std::async(std::launch::async, [&] { engine.submit("no.jpg").get(); });
    std::future from_file = std::async(std::launch::async, [&] { return engine.submit(part); });
    engine.submit(Image(frame, [&] { is_released = true; }), [&](const Outcome& outcome) {
      EXPECT_TRUE(is_released);
      EXPECT_EQ(std::get<Result>(outcome).detections.at(0).box, expected);
    });
    EXPECT_EQ(from_file.get().get().detections.at(0).box, expected);
    EXPECT_FAILS(missing.get(), bad_image, "no.jpg");
    EXPECT_EQ(engine.status().health, Health::ok);
    last = engine.submit(frame);
  }
  EXPECT_EQ(last.get().detections.at(0).box, expected);
}

TEST(Pipeline, GivesTheSameAfterOtherFramesAndAnError) {
  const std::filesystem::path part = std::string(kExample) + "images/part-2.jpg";
  Pipeline pipeline(example(2));
  const Result first = pipeline.run(part);
  pipeline.run(test::Random(0).image({PixelFormat::bgra, 30, 500}));
  EXPECT_FAILS(pipeline.run(ImageView{{PixelFormat::rgb, 4, 4}}), bad_argument, "no data");
  const Result again = pipeline.run(read_image(part));
  ASSERT_EQ(again.detections.size(), 3);
  EXPECT_EQ(again.detections[0].label, "rust");
  EXPECT_EQ(again.detections[0].box, first.detections[0].box);
  EXPECT_EQ(pipeline.labels().size(), 4);
}

TEST(Pipeline, GivesABoxesResultInTheWholeFrame) {
  const Image frame = read_image(std::string(kExample) + "images/part-2.jpg");
  Pipeline pipeline(example(1));
  const std::vector results =
      pipeline.run(frame, std::array{Box{560, 100, 1000, 620}, Box{0, 0, 960, 720}});
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(results[1].detections.at(0).box, pipeline.run(frame).detections.at(0).box);
  const auto rust = std::ranges::find(results[0].detections, "rust", &Detection::label);
  ASSERT_NE(rust, results[0].detections.end());
  EXPECT_NEAR(rust->box.x1, 600, 15);
  EXPECT_NEAR(rust->box.y2, 402, 15);
}

TEST(Pipeline, GivesManyThreadsTheSameResults) {
  const Image frame = read_image(std::string(kExample) + "images/part-2.jpg");
  Pipeline pipeline(example(1));
  const Box expected = pipeline.run(frame).detections.at(0).box;
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (const Result& result : pipeline.run_batch(std::vector<Frame>(3, frame))) {
        EXPECT_EQ(result.detections.at(0).box, expected);
      }
    });
  }
}

TEST(Pipeline, RunsAsManyCallersAtOnceAsTheThreadBudgetAllows) {
  EXPECT_EQ(Pipeline(example(0)).description().streams, 1);
  EXPECT_EQ(Pipeline(example(1)).description().streams, resolve_threads(read_settings({})));
  EXPECT_EQ(Pipeline(example(0).set("run.streams", "3")).description().streams, 3);
}

TEST(Pipeline, DescribesItsModelAndItsColumns) {
  const Description description = Pipeline(example(1)).description();
  EXPECT_EQ(description.inputs.size(), 1);
  EXPECT_THAT(description.fields, testing::ElementsAre(testing::Field(&FieldInfo::name, "boxes")));
  const Column boxes = description.columns().back();
  EXPECT_EQ(boxes.name, "boxes");
  EXPECT_EQ(boxes.shape, (Shape{-1, 4}));
  EXPECT_EQ(boxes.rows(), 0);
}

TEST(Recipe, GivesAKeyThatItOrItsPresetStates) {
  const Recipe recipe =
      Recipe().set("preset", "yolox").set("decode.score", "0.5").set("model.path", "a.onnx");
  EXPECT_EQ(recipe.get("decode.score"), "0.5");
  EXPECT_EQ(recipe.get("preprocess.fit"), "\"letterbox\"");
  EXPECT_THAT(recipe.get("model.path").value_or(""),
              testing::AllOf(testing::StartsWith("\"/"), testing::EndsWith("/a.onnx\"")));
  EXPECT_EQ(recipe.get("run.batch"), std::nullopt);
  EXPECT_FAILS(std::ignore = recipe.get("decode.scor"), bad_recipe, "not a key");
}

TEST(Recipe, CopiesAreIndependentAndAFailedSetChangesNothing) {
  Recipe recipe = Recipe().set("preset", "yolox");
  const Recipe copy = recipe;
  recipe.set("preprocess.size", "64");
  EXPECT_FAILS(recipe.set("preprocess.size", "-1"), bad_recipe, "preprocess.size", "-1");
  EXPECT_EQ(recipe.preprocess_options().size, (Size{64, 64}));
  EXPECT_EQ(copy.preprocess_options().size, (Size{416, 416}));
}

TEST(Threads, AreDividedOnlyAmongThoseOnTheSameCpus) {
  std::vector<Settings> sharing(3, read_settings({}));
  sharing[0].cpus = "1000";
  const int all = resolve_threads(sharing[1]);
  EXPECT_EQ(share_of_threads(std::span(sharing).first(2), 1), all);
  EXPECT_EQ(share_of_threads(sharing, 1), (all + 1) / 2);
  sharing[1].run.threads = 6;
  EXPECT_EQ(share_of_threads(sharing, 1), 2);
}

}  // namespace
}  // namespace foveal
