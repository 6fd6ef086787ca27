#include "engine/scheduler.h"

#include <random>

#include "api/engine_impl.h"
#include "core/errors.h"
#include "engine/replica.h"
#include "engine/test_backend.h"
#include "support/support.h"

namespace foveal::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using Summary = std::future<std::string>;

/// Far beyond any test's run.
constexpr const char* kNever = "3600000";

Request live_frame(const std::string& camera, int value) {
  return {.read = [value](const ReadPlan&) { return frame_of(value); },
          .options = {.when_full = WhenFull::drop_oldest},
          .sequence = camera};
}

class Scheduling : public testing::Test {
 protected:
  void start(const std::vector<std::pair<std::string, std::string>>& keys = {},
             const std::optional<std::string>& fallback = {}) {
    scheduler = std::make_unique<EngineImpl>(TestBox::recipe(keys, fallback), 4,
                                             EngineMode::production, box.loader());
  }

  /// A second answer would throw, and so bring a warning.
  Summary send(Request request) {
    const auto promise = std::make_shared<std::promise<std::string>>();
    Summary answer = promise->get_future();
    scheduler->submit(std::move(request),
                      [promise](const Answer& one) { promise->set_value(summary(one.outcome)); });
    return answer;
  }

  Summary send(int value, const RequestOptions& request = {}) {
    return send({.read = [value](const ReadPlan&) { return frame_of(value); }, .options = request});
  }

  /// Keeps the npu at the gate with a frame of this value.
  Summary occupy(int value) {
    npu->on_run = [held = gate, value](const Call& call) {
      if (call.values[0] == value) {
        held->pass();
      }
    };
    Summary answer = send(value);
    gate->wait_for_arrivals(1);
    return answer;
  }

  Health health() { return scheduler->status().health; }

  void TearDown() override {
    gate->open();
    scheduler.reset();
    EXPECT_TRUE(eventually([&] { return npu->models + cpu->models == 0; }));
    EXPECT_THAT(warnings.messages, testing::Each(testing::Not(testing::HasSubstr("callback"))));
  }

  TestBox box;
  std::shared_ptr<TestDevice> npu = box.npu;
  std::shared_ptr<TestDevice> cpu = box.cpu;
  Warnings warnings;
  std::shared_ptr<Gate> gate = std::make_shared<Gate>();
  std::unique_ptr<EngineImpl> scheduler;
};

TEST_F(Scheduling, AFullQueueRefusesButLetsUrgentFramesInAndFirst) {
  start({{"engine.queue", "2"}, {"engine.when_full", "refuse"}});
  std::array answers{occupy(1), send(2), send(3), send(4, {.urgent = true})};
  EXPECT_FAILS(send(5), busy, "engine.queue");
  EXPECT_EQ(scheduler->status().waiting, 3);
  EXPECT_EQ(scheduler->status().running, 1);
  gate->open();
  answers[1].wait();
  EXPECT_EQ(answers[3].wait_for(0s), std::future_status::ready);
  EXPECT_EQ(answers[2].get(), "npu 3");
}

TEST_F(Scheduling, AFullQueueDropsTheOldestThatMayBeDropped) {
  start({{"engine.queue", "3"}, {"engine.when_full", "drop-oldest"}});
  std::array answers{occupy(1),
                     send({.read = [](const ReadPlan&) { return frame_of(2); },
                           .options = {.when_full = WhenFull::wait}}),
                     send(3), send(4), send(5)};
  EXPECT_EQ(answers[2].get(), "dropped");
  gate->open();
  EXPECT_EQ(answers[1].get(), "npu 2");
  EXPECT_EQ(answers[3].get(), "npu 4");
  EXPECT_EQ(answers[4].get(), "npu 5");
}

TEST_F(Scheduling, AFullQueueMakesACallerWaitUpToItsDeadline) {
  start({{"engine.queue", "1"}});
  const std::array answers{occupy(1), send(2)};
  EXPECT_FAILS(send(3, {5ms}), busy, "full");
  Summary third = std::async(std::launch::async, [&] { return send(3).get(); });
  EXPECT_EQ(third.wait_for(20ms), std::future_status::timeout);
  gate->open();
  EXPECT_EQ(third.get(), "npu 3");
}

TEST_F(Scheduling, ADeadlineIsAnsweredWhileTheDeviceIsStillBusy) {
  npu->on_run = [held = gate](const Call&) { held->pass(); };
  start({{"engine.deadline_ms", "200"}});
  std::array answers{send(1), send(2, {1ms}), send(3, {0ms})};
  EXPECT_EQ(answers[1].get(), "timeout");
  EXPECT_EQ(answers[0].get(), "timeout");
  gate->open();
  EXPECT_EQ(answers[2].get(), "npu 3");
  EXPECT_EQ(health(), Health::ok);
  EXPECT_FAILS(send(4, {-1ms}), bad_argument, "deadline");
}

TEST_F(Scheduling, ARequestThatWouldMissItsDeadlineIsRefused) {
  npu->on_run = [](const Call&) { std::this_thread::sleep_for(30ms); };
  start();
  send(1);
  scheduler->drain();
  const std::array ahead{occupy(2), send(3), send(4)};
  EXPECT_FAILS(send(5, {60ms}), busy, "deadline is in 60 ms");
  Summary patient = send(6, {1h});
  gate->open();
  EXPECT_EQ(patient.get(), "npu 6");
}

TEST_F(Scheduling, ABatchWaitsUntilItIsFullButAnUrgentFrameDoesNot) {
  start({{"run.batch", "3"}, {"run.batch_delay_ms", kNever}});
  ASSERT_EQ(scheduler->description().batch, 3);
  std::vector<std::size_t> sizes;
  npu->on_run = [&](const Call& call) { sizes.push_back(call.values.size()); };
  std::array answers{send(1), send(2), Summary(), Summary()};
  EXPECT_EQ(send(9, {.urgent = true}).get(), "npu 9");
  answers[2] = send(3);
  EXPECT_EQ(answers[2].get(), "npu 3");
  EXPECT_EQ(answers[0].get(), "npu 1");
  Summary flushed = send(8);
  scheduler->scheduler().flush();
  EXPECT_EQ(flushed.get(), "npu 8");
  answers[3] = send(4);
  scheduler.reset();
  EXPECT_EQ(answers[3].get(), "npu 4");
  EXPECT_THAT(sizes, ElementsAre(1, 3, 1, 1));
}

TEST_F(Scheduling, ABatchStartsShortAfterItsDelayOrForADeadline) {
  start({{"run.batch", "3"}, {"run.batch_delay_ms", "5"}});
  EXPECT_EQ(send(1).get(), "npu 1");
  start({{"run.batch", "3"}, {"run.batch_delay_ms", kNever}});
  const int calls = npu->calls;
  send(2, {600ms});
  EXPECT_TRUE(eventually([&] { return npu->calls > calls; }));
}

TEST_F(Scheduling, ABadImageFailsNeitherItsBatchNorItsDevice) {
  start({{"run.batch", "4"}, {"run.batch_delay_ms", kNever}}, "");
  npu->on_run = [](const Call& call) {
    if (std::ranges::count(call.values, 13) > 0) {
      die();
    }
  };
  std::array answers{send(1), send({[](const ReadPlan&) { return decode_image({}); }}), send(13),
                     send(4)};
  EXPECT_EQ(answers[0].get(), "npu 1");
  EXPECT_EQ(answers[1].get(), "bad-image");
  EXPECT_EQ(answers[2].get(), "runtime-failed");
  EXPECT_EQ(answers[3].get(), "npu 4");
  EXPECT_EQ(health(), Health::ok);
}

TEST_F(Scheduling, ADeadDevicesWorkMovesToTheFallback) {
  npu->on_run = [](const Call& call) {
    if (call.number >= 5) {
      die();
    }
  };
  start({}, "");
  std::vector<Summary> answers;
  for (int i = 1; i <= 20; ++i) {
    answers.push_back(send(i));
  }
  for (int i = 1; i <= 20; ++i) {
    EXPECT_EQ(answers[i - 1].get(), fmt::format("{} {}", i < 5 ? "npu" : "cpu", i));
  }
  const EngineStatus status = scheduler->status();
  EXPECT_EQ(status.health, Health::degraded);
  EXPECT_EQ(status.devices[0].fault, "the bus is gone");
  EXPECT_EQ(status.devices[0].outages, 1);
  EXPECT_EQ(status.devices[1].frames, 16);
  scheduler.reset();
  EXPECT_THAT(warnings.messages, ElementsAre(testing::HasSubstr("fallback 1 does its work")));
}

TEST_F(Scheduling, WithNoFallbackItIsDownUntilTheDeviceWorksAgain) {
  const auto is_dead = std::make_shared<std::atomic<bool>>(true);
  npu->on_run = [is_dead](const Call&) { *is_dead ? die() : void(); };
  npu->on_load = [device = npu.get()] { EXPECT_EQ(device->models, 0); };
  start({{"engine.retry_ms", "1"}, {"engine.max_retry_ms", "4"}});
  EXPECT_EQ(send(1).get(), "runtime-failed");
  EXPECT_EQ(send(2).get(), "device-missing");
  EXPECT_TRUE(eventually([&] { return npu->loads > 4; }));
  EXPECT_EQ(health(), Health::down);
  *is_dead = false;
  EXPECT_TRUE(eventually([&] { return health() == Health::ok; }));
  EXPECT_EQ(send(3).get(), "npu 3");
}

TEST_F(Scheduling, ADeviceThatIsMissingAtTheStartIsTakenWhenItComes) {
  npu->on_load = [device = npu.get(), held = gate] {
    device->loads == 1 ? fail(ErrorCode::device_missing, "no driver") : held->pass();
  };
  start({{"engine.retry_ms", "1"}}, "");
  EXPECT_EQ(send(1).get(), "cpu 1");
  EXPECT_EQ(health(), Health::degraded);
  gate->open();
  EXPECT_TRUE(eventually([&] { return health() == Health::ok; }));
  EXPECT_EQ(send(2).get(), "npu 2");
}

TEST_F(Scheduling, ADeviceThatTurnsToNanIsOutUntilItGivesNumbers) {
  start({{"decode", "{type = 'classify', activation = 'none'}"},
         {"run.warmup", "1"},
         {"engine.retry_ms", "1"}},
        "");
  npu->gives_nan = true;
  EXPECT_EQ(send(1).get(), "cpu");
  EXPECT_TRUE(eventually([&] { return npu->loads > 3; }));
  EXPECT_EQ(health(), Health::degraded);
  npu->gives_nan = false;
  EXPECT_TRUE(eventually([&] { return health() == Health::ok; }));
}

TEST_F(Scheduling, ADeviceDoesNotComeBackWithOtherWeights) {
  TempFolder folder;
  npu->on_run = [](const Call&) { die(); };
  start({{"model.path", folder.write("npu", "RKNN old")}, {"engine.retry_ms", "1"}}, "");
  folder.write("npu", "RKNN new");
  EXPECT_EQ(send(1).get(), "cpu 1");
  EXPECT_TRUE(eventually(
      [&] { return scheduler->status().devices[0].fault.ends_with("load the recipe again"); }));
  EXPECT_EQ(npu->loads, 1);
}

TEST_F(Scheduling, AFaultThatLastsAsLongAsTheProcessAsksForARestart) {
  npu->on_run = [](const Call&) { die(); };
  npu->on_load = [device = npu.get()] {
    if (device->loads > 3) {
      fail(ErrorCode::runtime_failed, "CUDA failure 700: an illegal memory access was encountered");
    }
  };
  start({{"engine.retry_ms", "1"}});
  EXPECT_FALSE(scheduler->status().needs_restart);
  EXPECT_EQ(send(1).get(), "runtime-failed");
  EXPECT_TRUE(eventually([&] { return scheduler->status().needs_restart; }));
  EXPECT_GT(npu->loads, 3);
}

TEST_F(Scheduling, ADeviceThatAHungCallKeepsFromLoadingAsksForARestart) {
  npu->on_load = [device = npu.get()] {
    if (device->loads > 1) {
      fail(ErrorCode::device_missing, "it is in use");
    }
  };
  start({{"run.timeout_ms", "50"}, {"engine.retry_ms", "1"}});
  EXPECT_EQ(occupy(1).get(), "timeout");
  EXPECT_TRUE(eventually([&] { return scheduler->status().needs_restart; }));
}

TEST_F(Scheduling, ADeadlineCountsFromTheArrival) {
  start({{"engine.deadline_ms", "60000"}});
  const auto read = [](const ReadPlan&) { return frame_of(1); };
  EXPECT_EQ(send({.read = read, .options = {.arrived = Clock::now() - 61s}}).get(), "timeout");
  EXPECT_EQ(send({.read = read, .options = {.arrived = Clock::now() - 1s}}).get(), "npu 1");
}

TEST_F(Scheduling, RunningOutOfMemoryIsNotTheFramesFault) {
  npu->on_run = [](const Call& call) {
    if (call.values[0] == 7) {
      fail(ErrorCode::runtime_failed, "Failed to allocate memory for requested buffer of size 9");
    }
  };
  start();
  EXPECT_EQ(send(7).get(), "busy");
  EXPECT_EQ(send({[](const ReadPlan&) -> Frame { throw std::bad_alloc(); }}).get(), "busy");
  EXPECT_EQ(health(), Health::ok);
}

TEST_F(Scheduling, LiveFramesAreDroppedWhileTheirResultsAreNotTaken) {
  constexpr int kFrames = 500;
  int results = 0;
  int answers = 0;
  EngineImpl engine(TestBox::recipe({{"engine.queue", "1"}}), 1, EngineMode::production,
                    box.loader());
  engine.submit({.failure = Error(ErrorCode::dropped, ""), .sequence = "camera"},
                [held = gate](const Answer&) { held->pass(); });
  for (int i = 0; i < kFrames; ++i) {
    engine.submit(live_frame("camera", 1), [&](const Answer& one) {
      ++answers;
      results += std::holds_alternative<Result>(one.outcome) ? 1 : 0;
    });
    EXPECT_TRUE(eventually([&] { return engine.status().waiting == 0; }));
  }
  gate->open();
  engine.drain();
  EXPECT_EQ(answers, kFrames);
  EXPECT_THAT(results, testing::AllOf(testing::Gt(0), testing::Lt(100)));
}

TEST_F(Scheduling, ACallbackThatAlwaysSubmitsDoesNotNestWhenAllIsDown) {
  npu->on_run = [](const Call&) { die(); };
  start({{"engine.retry_ms", kNever}});
  std::atomic<int> left = 100;
  std::function<void()> submit = [&] {
    scheduler->submit({[](const ReadPlan&) { return frame_of(1); }}, [&](const Answer&) {
      thread_local int depth = 0;
      EXPECT_EQ(++depth, 1);
      --left > 0 ? submit() : void();
      --depth;
    });
  };
  submit();
  scheduler->drain();
  EXPECT_EQ(left, 0);
}

TEST_F(Scheduling, ASingleSlipCostsNoFrameAndNoDevice) {
  npu->on_run = [](const Call& call) { call.number == 2 ? die() : void(); };
  start({}, "");
  EXPECT_EQ(send(1).get(), "npu 1");
  EXPECT_EQ(send(2).get(), "npu 2");
  EXPECT_THAT(warnings.messages, ElementsAre(testing::HasSubstr("second try")));
}

TEST_F(Scheduling, AHungCallTimesOutAndKeepsItsBuffers) {
  const auto seen_after = std::make_shared<std::atomic<float>>(0);
  npu->on_run = [held = gate, seen_after](const Call& call) {
    if (call.number == 3) {
      held->pass();
      *seen_after = call.values[0];
    }
  };
  start({{"run.timeout_ms", "300"}, {"engine.retry_ms", "1"}}, "run.timeout_ms = 0");
  const auto released = std::make_shared<std::atomic<bool>>(false);
  const Image third = frame_of(3);
  std::array answers{
      send(1), send(2),
      send(Request{.read = [image = Image(third, [third, released] { *released = true; })](
                               const ReadPlan&) { return Frame{image}; }}),
      send(4)};
  EXPECT_EQ(answers[1].get(), "npu 2");
  EXPECT_EQ(answers[2].get(), "timeout");
  EXPECT_EQ(answers[3].get(), "cpu 4");
  EXPECT_TRUE(eventually([&] { return health() == Health::ok; }));
  EXPECT_EQ(send(5).get(), "npu 5");
  // Nor does the stop wait for it.
  scheduler.reset();
  EXPECT_FALSE(*released);
  gate->open();
  EXPECT_TRUE(eventually([&] { return released->load(); }));
  EXPECT_EQ(*seen_after, 3);
}

TEST_F(Scheduling, ASlowReadIsNoHang) {
  start({{"run.timeout_ms", "200"}});
  const auto read = [](const ReadPlan&) {
    std::this_thread::sleep_for(400ms);
    return frame_of(1);
  };
  EXPECT_EQ(send({read}).get(), "npu 1");
}

TEST_F(Scheduling, DevicesThatShareDivideTheThreadsAndBothWork) {
  start({{"run.threads", "2"}}, "run.share = true");
  EXPECT_EQ(npu->threads + cpu->threads, 2);
  npu->on_run = cpu->on_run = [held = gate](const Call&) { held->pass(); };
  std::array answers{send(1), send(1)};
  gate->wait_for_arrivals(2);
  gate->open();
  EXPECT_THAT((std::array{answers[0].get(), answers[1].get()}),
              testing::UnorderedElementsAre("npu 1", "cpu 1"));
}

TEST_F(Scheduling, AFrameGoesToTheFasterOfTwoIdleDevices) {
  npu->on_run = [](const Call&) { std::this_thread::sleep_for(700ms); };
  start({{"run.threads", "2"}}, "run.share = true");
  EXPECT_EQ(send(1, {.urgent = true}).get(), "cpu 1");
}

TEST_F(Scheduling, TheModelsOwnInputsGiveItsOutputs) {
  start({}, "");
  const Tensor tensor(DType::f32, {2, 1, 1, 1});
  std::fill_n(static_cast<float*>(tensor.view().data), 2, 0.5F);
  EXPECT_EQ(send(1).get(), "npu 1");
  EXPECT_EQ(send({.tensors = {{"image", tensor}}}).get(), "npu 0.5");
  EXPECT_EQ(send({.tensors = {{"other", tensor}}}).get(), "bad-argument");
  EXPECT_EQ(send({.tensors = {{"image", Tensor(DType::f32, {1, 3, 1, 1})}}}).get(), "bad-argument");
  EXPECT_EQ(send(2).get(), "npu 2");
}

TEST_F(Scheduling, ACallbackMaySubmitButNeverWaitsForItsOwnEngine) {
  start({{"engine.queue", "1"}});
  std::promise<Summary> next;
  scheduler->submit({[](const ReadPlan&) { return frame_of(1); }}, [&](const Answer&) {
    Summary answer = send(2);
    EXPECT_FAILS(send(3), busy, "full");
    EXPECT_FAILS(scheduler->drain(), bad_argument, "cannot wait");
    next.set_value(std::move(answer));
  });
  EXPECT_EQ(next.get_future().get().get(), "npu 2");
}

TEST_F(Scheduling, AnswersEachOnceThroughFaultsHangsAndAStop) {
  constexpr int kCallers = 4;
  constexpr int kEach = 400;
  npu->on_run = [held = gate](const Call& call) {
    if (call.values[0] == 77) {
      held->pass();
    } else if (call.number % 50 > 46) {
      die();
    }
  };
  start({{"run.threads", "4"},
         {"run.batch", "3"},
         {"run.batch_delay_ms", "0.2"},
         {"run.timeout_ms", "20"},
         {"engine.queue", "8"},
         {"engine.retry_ms", "1"},
         {"engine.max_retry_ms", "1"}},
        "run.share = true\nrun.timeout_ms = 0");
  std::vector<std::vector<std::pair<int, Summary>>> accepted(kCallers);
  std::vector<std::thread> callers;
  callers.reserve(kCallers);
  for (auto& mine : accepted) {
    callers.emplace_back([&, random = std::mt19937(callers.size())]() mutable {
      for (int i = 0; i < kEach; ++i) {
        const int value = i % 250;
        error_of([&] {
          mine.emplace_back(
              value, send({.read = [value](const ReadPlan&) { return frame_of(value); },
                           .options = {random() % 8 == 0 ? 1ms : 0ms, random() % 10 == 0,
                                       random() % 8 == 0 ? static_cast<WhenFull>(random() % 3)
                                                         : WhenFull::wait}}));
        });
      }
    });
  }
  std::ranges::for_each(callers, &std::thread::join);
  scheduler.reset();
  int results = 0;
  for (auto& mine : accepted) {
    for (auto& [value, answer] : mine) {
      ASSERT_EQ(answer.wait_for(0s), std::future_status::ready);
      const std::string text = answer.get();
      const bool is_own = text.ends_with(fmt::format("pu {}", value));
      results += is_own ? 1 : 0;
      EXPECT_TRUE(is_own || text == "timeout" || text == "dropped") << text;
    }
  }
  EXPECT_GT(results, kCallers * kEach / 2);
}

TEST_F(Scheduling, LiveFramesAreDroppedWithoutWaitingAndStillComeInOrder) {
  npu->on_run = [held = gate](const Call&) { held->pass(); };
  std::vector<std::string> delivered;
  EngineImpl engine(TestBox::recipe({{"engine.queue", "1"}}), 1, EngineMode::production,
                    box.loader());
  for (int i = 0; i < 50; ++i) {
    engine.submit(live_frame("camera", i),
                  [&](const Answer& one) { delivered.push_back(summary(one.outcome)); });
  }
  gate->open();
  engine.drain();
  std::vector<std::string> expected(50, "dropped");
  expected.front() = "npu 0";
  expected.back() = "npu 49";
  EXPECT_EQ(delivered, expected);
}

TEST_F(Scheduling, OneCameraDoesNotHoldUpAnother) {
  start({{"run.threads", "2"}});
  npu->on_run = [held = gate](const Call& call) { call.values[0] == 1 ? held->pass() : void(); };
  Summary stuck = send(live_frame("top", 1));
  gate->wait_for_arrivals(1);
  Summary behind = send(live_frame("top", 2));
  EXPECT_EQ(send(live_frame("side", 3)).get(), "npu 3");
  EXPECT_EQ(behind.wait_for(0s), std::future_status::timeout);
  gate->open();
  EXPECT_EQ(behind.get(), "npu 2");
  EXPECT_EQ(stuck.wait_for(0s), std::future_status::ready);
}

TEST_F(Scheduling, AVerdictAndTheSinksDoNotWaitForASlowFrameBeforeThem) {
  start({{"run.threads", "2"},
         {"decode", "{type = 'classify', activation = 'none'}"},
         {"model.labels", "['level']"},
         {"verdict", "{max_score = 0.5, allow_blank = true}"}});
  npu->on_run = [held = gate](const Call& call) { call.values[0] == 1 ? held->pass() : void(); };
  std::atomic<int> saved = 0;
  std::vector<Summary> answers;
  for (const int value : {1, 0}) {
    Request request = live_frame("top", value);
    request.save = [&, value](const Frame&, const Answer& answer) {
      EXPECT_EQ(answer.is_ok(), value == 0);
      ++saved;
    };
    answers.push_back(send(std::move(request)));
  }
  EXPECT_TRUE(eventually([&] { return saved == 1; }));
  EXPECT_EQ(answers[1].wait_for(0s), std::future_status::timeout);
  gate->open();
  scheduler->drain();
  EXPECT_EQ(saved, 2);
}

TEST_F(Scheduling, ARequestThatIsCancelledWhileItWaitsIsNotRun) {
  start();
  std::stop_source cancel;
  std::array answers{occupy(1), send(2, {.cancel = cancel.get_token()}), send(3)};
  cancel.request_stop();
  gate->open();
  EXPECT_EQ(answers[1].get(), "dropped");
  EXPECT_EQ(answers[2].get(), "npu 3");
  EXPECT_EQ(npu->calls, 2);
}

TEST_F(Scheduling, ClosingRefusesAlsoWhatWaitsForRoomInASequence) {
  start();
  npu->on_run = [held = gate](const Call&) { held->pass(); };
  std::vector<Summary> accepted;
  std::future feeding = std::async(std::launch::async, [&] {
    for (;;) {
      accepted.push_back(
          send({.read = [](const ReadPlan&) { return frame_of(1); }, .sequence = "files"}));
    }
  });
  EXPECT_TRUE(eventually([&] { return scheduler->status().waiting == 3; }));
  scheduler->close();
  EXPECT_FAILS(feeding.get(), bad_argument, "closed");
  gate->open();
  ASSERT_EQ(accepted.size(), 4);
  EXPECT_EQ(accepted.back().get(), "npu 1");
}

TEST(Forecast, SendsEachWhereItFinishesFirst) {
  engine::Costs gpu;
  gpu.add(1, 12);
  gpu.add(8, 20);
  engine::Costs cpu;
  cpu.add(1, 30);
  const auto lane_for = [&](double gpu_free_in_ms, std::size_t frames) {
    std::array<engine::Lane, 2> lanes{{{&gpu, 8, false, gpu_free_in_ms}, {&cpu}}};
    return book(lanes, frames).lane;
  };
  EXPECT_EQ(lane_for(15, 1), 0);
  EXPECT_EQ(lane_for(19, 1), 1);
  EXPECT_EQ(lane_for(5, 8), 0);

  std::array<engine::Lane, 2> lanes{{{&gpu, 8}, {&cpu}}};
  std::array<std::size_t, 2> frames{};
  while (frames[0] + frames[1] < 260) {
    const engine::Booking booking = book(lanes, 8);
    frames[booking.lane] += booking.frames;
  }
  EXPECT_THAT(frames, ElementsAre(240, 20));

  gpu.add(1, 1000);
  EXPECT_EQ(lane_for(0, 1), 1);
  gpu.reset_estimate();
  EXPECT_EQ(lane_for(0, 1), 0);
}

TEST(Replica, WaitsTwiceAsLongAfterEachFailedTry) {
  engine::Replica device({TestBox::recipe({{"engine.max_retry_ms", "5000"}}).keys().main});
  std::vector<double> pauses;
  for (int i = 0; i < 5; ++i) {
    device.leave_service({ErrorCode::runtime_failed, "dead"});
    pauses.push_back(device.backoff_ms);
  }
  EXPECT_THAT(pauses, ElementsAre(1000, 2000, 4000, 5000, 5000));
}

}  // namespace
}  // namespace foveal::test
