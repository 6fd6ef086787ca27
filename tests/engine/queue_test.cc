// The queue's policy, with a clock that only the test moves.

#include "engine/request_queue.h"
#include "support/support.h"

namespace foveal::engine {
namespace {

class Queueing : public testing::Test {
 protected:
  Queueing() {
    // Until its deviation has died down.
    for (int i = 0; i < 200; ++i) {
      costs.add(1, 10);
    }
  }

  static Clock::time_point at(double ms) {
    return after(Clock::time_point(std::chrono::hours(1)), ms);
  }

  static std::shared_ptr<Ticket> ticket(double submitted_ms, double deadline_ms = 0,
                                        RequestOptions options = {}) {
    const Deadline deadline = Deadline::of(options, {.deadline_ms = deadline_ms}, at(submitted_ms));
    return std::make_shared<Ticket>(
        Ticket{{.options = std::move(options)}, at(submitted_ms), deadline});
  }

  std::shared_ptr<Ticket> push(double submitted_ms, double deadline_ms = 0,
                               const RequestOptions& options = {}) {
    std::shared_ptr made = ticket(submitted_ms, deadline_ms, options);
    queue.push(made);
    return made;
  }

  /// For one idle lane, whose frames take 10 ms each.
  RequestQueue::Plan plan(double now_ms, std::size_t batch = 1, double delay_ms = 0,
                          bool is_draining = false) {
    Lane lane{.costs = &costs, .batch = batch, .batch_delay_ms = delay_ms};
    return queue.plan({&lane, 1}, at(now_ms), is_draining);
  }

  Costs costs;
  RequestQueue queue{4};
};

TEST_F(Queueing, UrgentTicketsGoFirstRunAloneAndHaveRoomOfTheirOwn) {
  const Tickets bulk{push(0), push(1), push(2), push(3)};
  EXPECT_FALSE(queue.has_room(false));
  EXPECT_TRUE(queue.has_room(true));
  const Tickets urgent{push(4, 0, {.urgent = true})};
  EXPECT_EQ(plan(5, 4).starts.at(0).batch, urgent);
  EXPECT_EQ(plan(5, 4).starts.at(0).batch, bulk);
}

TEST_F(Queueing, ABatchWaitsForExactlyItsDelay) {
  const Tickets two{push(0), push(1)};
  const RequestQueue::Plan early = plan(4.9, 3, 5);
  EXPECT_TRUE(early.starts.empty());
  EXPECT_EQ(early.next, at(5));
  EXPECT_EQ(plan(5, 3, 5).starts.at(0).batch, two);
}

TEST_F(Queueing, ABatchStartsAtOnceWhenItIsFullFlushedOrDrained) {
  push(0);
  push(0);
  EXPECT_EQ(plan(0, 2, 1000).starts.size(), 1);
  push(1);
  EXPECT_EQ(plan(1, 2, 1000, /*is_draining=*/true).starts.size(), 1);
  push(2);
  queue.flush(at(2));
  EXPECT_EQ(plan(2, 2, 1000).starts.size(), 1);
  push(3);
  EXPECT_EQ(plan(3, 2, 1000).starts.size(), 0);
}

TEST_F(Queueing, ABatchLeavesHalfOfADeadlineOrTheTimeThatItNeeds) {
  push(0, 200);
  EXPECT_EQ(plan(0, 3, 1000).next, at(100));
  queue.take_all();
  push(0, 40);
  EXPECT_NEAR(ms_between(at(0), plan(0, 3, 1000).next), 10, 1e-3);
}

TEST_F(Queueing, ATicketThatCannotFinishExpiresUnlessItIsTheLast) {
  const Tickets late{push(0, 15)};
  const Tickets last{push(0, 16)};
  const RequestQueue::Plan made = plan(8);
  EXPECT_EQ(made.expired, late);
  EXPECT_EQ(made.starts.at(0).batch, last);
}

TEST_F(Queueing, OnlyTicketsWhoseTimeIsUpAreOverdue) {
  push(0, 30);
  const Tickets soon{push(0, 20)};
  push(0);
  EXPECT_EQ(queue.next_deadline(), at(20));
  EXPECT_TRUE(queue.take_overdue(at(19.9)).empty());
  EXPECT_EQ(queue.take_overdue(at(20)), soon);
  EXPECT_EQ(queue.next_deadline(), at(30));
}

TEST_F(Queueing, ATicketIsRefusedIfThoseAheadWouldUseItsTimeUp) {
  push(0);
  push(0);
  const auto admit = [&](double deadline_ms, const RequestOptions& options = {}) {
    Lane busy{.costs = &costs, .idle = false, .free_in_ms = 10};
    queue.require_time_for(*ticket(0, deadline_ms, options), {&busy, 1});
  };
  // It waits for 30 ms, which may take half as long again, and then runs for 10.
  EXPECT_FAILS(admit(54), busy, "could take 55 ms");
  admit(56);
  admit(26, {.urgent = true});
  admit(1, {.when_full = WhenFull::drop_oldest});
}

TEST_F(Queueing, OnlyALiveTicketGivesWay) {
  push(0);
  EXPECT_EQ(queue.take_oldest(false), nullptr);
  const std::shared_ptr oldest = push(1, 0, {.when_full = WhenFull::drop_oldest});
  push(2, 0, {.when_full = WhenFull::drop_oldest});
  EXPECT_EQ(queue.take_oldest(true), nullptr);
  EXPECT_EQ(queue.take_oldest(false), oldest);
}

TEST_F(Queueing, ATicketWaitsForABusyLaneThatWillStillBeDoneFirst) {
  Costs slow;
  slow.add(1, 100);
  std::array lanes{Lane{.costs = &costs, .idle = false, .free_in_ms = 5}, Lane{.costs = &slow}};
  push(0);
  const RequestQueue::Plan made = queue.plan(lanes, at(0), false);
  EXPECT_TRUE(made.starts.empty());
  EXPECT_EQ(made.next, at(15));
}

}  // namespace
}  // namespace foveal::engine
