// How a status is shown: as metrics, JSON and text, and on the page.
#include "services/monitor/site.hpp"

#include <gmock/gmock.h>

#include <atomic>

#include "services/monitor/status_text.hpp"
#include "tests/cli/process.hpp"
#include "tests/services/monitor/made_status.hpp"

namespace fles::farm::test {
namespace {

using io::test::run_process;
using io::test::Scratch;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

bool is_installed(const std::string& program, const Scratch& scratch) {
  return run_process({"sh", "-c", "command -v " + program}, scratch).status == 0;
}

std::string served(const proto::Status& status, std::string_view path) {
  Site site(made_occupancy(4000));
  site.post({status});
  return site.get(path).body;
}

TEST(Metrics, HoldTheFiguresOfTheStatus) {
  const std::string metrics = served(made_status(10), "/metrics");
  for (const char* line : {
           R"(fles_run_state{state="running"} 1)",
           R"(fles_run_info{run="0000000000000abc"} 1)",
           R"(fles_events_total 1000)",
           R"(fles_slices_total{outcome="done"} 6)",
           R"(fles_slices_total{outcome="dropped",reason="overload"} 2)",
           R"(fles_slices_total{outcome="failed",reason="worker_died"} 0)",
           R"(fles_lost_seconds_total 0.002)",
           R"(fles_slice_latency_seconds_bucket{le="0.05"} 0)",
           R"(fles_slice_latency_seconds_bucket{le="0.1"} 1)",
           R"(fles_slice_latency_seconds_bucket{le="+Inf"} 2)",
           R"(fles_vertex_offset_meters_bucket{axis="x",le="-0.0001"} 1)",
           R"(fles_vertex_offset_meters_bucket{axis="x",le="0.0005"} 2)",
           R"(fles_station_hits_total{station="0"} 3000000)",
           R"(fles_station_masked{station="1"} 1)",
           R"(fles_channel_candidates_total{channel="k0s"} 200)",
           R"(fles_daemons{role="worker"} 2)",
           R"(fles_daemons_lost_total{role="worker"} 1)",
           R"(fles_daemon_credit_used_slots{role="worker",id="0"} 2)",
           R"(fles_daemon_heartbeat_age_seconds{role="worker",id="2"} 8)",
       }) {
    EXPECT_THAT(metrics, HasSubstr(std::string("\n") + line + "\n"));
  }
}

TEST(Metrics, FollowTheNamingRulesWhateverPeersAreCalled) {
  const Scratch scratch;
  if (!is_installed("promtool", scratch)) GTEST_SKIP() << "promtool is not installed";
  for (const proto::Status& status : {proto::Status(), made_status(10), made_status_of_cbm(10)}) {
    const std::string file = scratch.write("metrics", served(status, "/metrics"));
    const auto check = run_process({"sh", "-c", "promtool check metrics < \"$0\"", file}, scratch);
    EXPECT_EQ(check.status, 0) << check.out << check.err;
  }
}

TEST(Metrics, ForgetAWorkerThatHasLeft) {
  Site site;
  proto::Status status = made_status(10);
  site.post({status});
  EXPECT_THAT(site.get("/metrics").body, HasSubstr(R"(id="2")"));
  status.mutable_daemons()->RemoveLast();
  site.post({status});
  EXPECT_THAT(site.get("/metrics").body, Not(HasSubstr(R"(id="2")")));
}

TEST(Metrics, KeepTheirCountsWhileTheSchedulerRestarts) {
  Site site;
  site.post({made_status(10)});
  site.post({});
  EXPECT_THAT(site.get("/metrics").body, AllOf(HasSubstr("\nfles_events_total 1000\n"), Not(HasSubstr(R"(id="2")")),
                                               HasSubstr(R"(fles_run_state{state="waiting"} 1)")));
}

TEST(Metrics, NameFaultyLinksModulesAndDisks) {
  const std::string metrics = served(made_status_of_cbm(10), "/metrics");
  for (const char* line : {
           R"(fles_run_number 1234)",
           R"(fles_links{state="good"} 4996)",
           R"(fles_links{state="silent"} 3)",
           R"(fles_links_bytes_per_second{rank="most"} 14800000)",
           R"(fles_link_silent{link="0x1064"} 1)",
           R"(fles_link_data_age_seconds{link="0x1064"} 20)",
           R"(fles_link_failing{link="0x1007"} 1)",
           R"(fles_link_errors_total{link="0x1007"} 40)",
           R"(fles_link_bytes_total{link="0x1007"} 64000000)",
           R"(fles_reference_fits 1)",
           R"(fles_modules{state="good"} 894)",
           R"(fles_module_fault{module="0x10000402",station="0",state="dead"} 1)",
           R"(fles_module_fault{module="0x1004b002",station="2",state="hot"} 1)",
           R"(fles_module_occupancy_ratio{module="0x10000402",station="0"} 0)",
           R"(fles_store_disk_free_bytes{id="0"} 2500000000)",
           R"(fles_store_disk_low{id="0"} 1)",
       }) {
    EXPECT_THAT(metrics, HasSubstr(std::string("\n") + line + "\n"));
  }
}

std::size_t count_in_text(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

TEST(Metrics, StayFewWhenThousandsOfLinksFail) {
  proto::Status status = made_status(10);
  add_links(status, 3000);
  proto::Occupancy occupancy = made_occupancy(1000);
  for (int module = 0; module < 400; ++module) occupancy.set_digis(module, 0);
  add_modules(status, occupancy);
  for (std::uint32_t link = 0; link < kMadeLinks; ++link)
    (*status.mutable_times()->mutable_incomplete_seconds_by_link())[link] = link;
  keep_worst_links(*status.mutable_times());
  const std::string metrics = served(status, "/metrics");
  EXPECT_EQ(count_in_text(metrics, "{link="), 6 * kMostNamed);
  EXPECT_EQ(count_in_text(metrics, "{module="), 3 * kMostNamed);
  EXPECT_THAT(metrics, AllOf(HasSubstr("\nfles_links{state=\"silent\"} 3000\n"),
                             HasSubstr("\nfles_modules{state=\"dead\"} 400\n"),
                             HasSubstr("\nfles_link_incomplete_seconds_total{link=\"0x1387\"} 4999\n")));
}

proto::Status status_in(proto::Status::State state) {
  proto::Status status;
  status.set_state(state);
  return status;
}

TEST(Service, ShowsTheLastRunWhileIdleAndNothingOfItInTheNext) {
  Site site(made_occupancy(4000));
  proto::Status first = made_status_of_cbm(100);
  site.post({first});
  first.set_state(proto::Status::STATE_FAILED);
  first.set_failure("no store");
  site.post({first});
  site.post({status_in(proto::Status::STATE_IDLE)});
  EXPECT_THAT(site.get("/metrics").body,
              AllOf(HasSubstr("\nfles_run_state{state=\"idle\"} 1\n"), HasSubstr("\nfles_run_failed 1\n"),
                    HasSubstr("\nfles_events_total 10000\n")));
  EXPECT_THAT(site.get("/status.json").body, HasSubstr(R"("notices":["The last run has failed: no store"])"));
  EXPECT_EQ(site.get("/healthz").code, 200);
  site.post({status_in(proto::Status::STATE_IDLE), 5});
  EXPECT_EQ(site.get("/healthz").code, 503);

  // The next is older at its first status than the last was at its end, and has no links, modules or channels.
  proto::Status next = made_status(200);
  next.set_run(0xdef);
  next.clear_channels();
  Site fresh(made_occupancy(4000));
  for (const proto::Status& status : {status_in(proto::Status::STATE_WAITING), next}) {
    site.post({status});
    fresh.post({status});
    for (const char* path : {"/metrics", "/status.json", "/history.json", "/links.json", "/modules.json"})
      EXPECT_EQ(site.get(path).body, fresh.get(path).body) << path;
  }
}

TEST(Health, IsBadWhenTheRunHasFailedOrTheSchedulerIsSilent) {
  Site site;
  EXPECT_EQ(site.get("/healthz").code, 200);
  proto::Status status = made_status(10);
  site.post({status});
  EXPECT_EQ(site.get("/healthz").body, "ok\n");
  site.post({status, 12});
  EXPECT_EQ(site.get("/healthz").code, 503);
  EXPECT_EQ(site.get("/healthz").body, "The scheduler has been silent for 12 s.\n");
  status.set_state(proto::Status::STATE_DONE);
  site.post({status, 12});
  EXPECT_EQ(site.get("/healthz").code, 200);
  status.set_state(proto::Status::STATE_FAILED);
  status.set_failure("bad \xff row");
  site.post({status});
  EXPECT_EQ(site.get("/healthz").body, "The run has failed: bad \uFFFD row\n");
  EXPECT_EQ(site.get("/etc/passwd").code, 404);
}

TEST(History, GivesRecentRatesAndStaysShort) {
  History history;
  proto::Status status = made_status(0);
  for (std::uint64_t tick = 0; tick <= 8000; ++tick) {
    status.set_run_seconds(static_cast<double>(tick) / 4);
    status.set_events_done(status.events_done() + (tick > 7000 ? 50 : 1));
    history.add(status);
  }
  EXPECT_DOUBLE_EQ(history.rates()[0], 200);
  EXPECT_EQ(history.samples().front().seconds, 1400);
  EXPECT_EQ(history.samples().size(), 1201);
  status.set_run(0xdef);
  history.add(status);
  EXPECT_EQ(history.samples().size(), 1);
}

TEST(History, DoesNotFallWhenASourceLeaves) {
  History history;
  history.add(made_status(10));
  proto::Status status = made_status(11);
  status.clear_daemons();
  history.add(status);
  EXPECT_THAT(history.rates(), ElementsAre(100, 10, 25'000, 300'000, 0));
}

TEST(Notices, NameWhatIsAmiss) {
  EXPECT_THAT(notices_of({made_status(10)}), ElementsAre("Present: 2 of 3 workers.", "1 worker died.",
                                                         "2 slices dropped: overload.", "No hits from station 2."));
  EXPECT_THAT(notices_of({{}, 5}), ElementsAre("Waiting for the scheduler."));
}

TEST(Notices, NameLinksModulesAndDisks) {
  EXPECT_THAT(served(made_status_of_cbm(10), "/status.json"),
              AllOf(HasSubstr("The disk of store 0 is running out: 2.5 GB are free."),
                    HasSubstr("No data from 3 links: 0x1000, 0x1064, 0x10c8."),
                    HasSubstr("Errors in the last minute on 1 link: 0x1007."),
                    HasSubstr("1 module is dead: 0x10000402."), HasSubstr("1 module is hot: 0x1004b002.")));
  proto::Status other_setup = made_status_of_cbm(10);
  other_setup.mutable_modules()->set_layout(1);
  EXPECT_THAT(served(other_setup, "/status.json"),
              AllOf(HasSubstr("a setup with other modules"), Not(HasSubstr("is dead"))));
  EXPECT_THAT(status_text({other_setup}, {}),
              AllOf(testing::StartsWith("Run 1234 (0000000000000abc): running"),
                    HasSubstr("\nLinks: 5000, 3 silent, 1 failing;"), HasSubstr("  2.5 GB free\n")));
}

TEST(StatusText, IsATableWithoutControlCharacters) {
  proto::Status status = made_status(70);
  status.set_course(proto::Status::COURSE_PAUSED);
  History history;
  history.add(status);
  EXPECT_THAT(
      status_text({status}, history),
      AllOf(testing::StartsWith("Run 0000000000000abc: paused, 0:01:10\nLive page: http://monitor:9464/\n"),
            testing::ContainsRegex("\nTracks +1750000 +25 k\n"),
            HasSubstr("\nSlices: 6 done, 2 dropped, 0 failed, 0 retried, 0 open\nLive time: 75.00% of"),
            testing::ContainsRegex("\nworker 2 +silent +2/3 +7 +140 M +17.5  <img"), HasSubstr(R"(} 1\x0a\\x1b[2J)")));
}

TEST(WebServer, NamesAPortThatIsTaken) {
  const auto nothing = [](std::string_view /*path*/) { return Response{404, "text/plain", ""}; };
  const WebServer first("127.0.0.1", 0, nothing);
  const int port = std::stoi(first.url().substr(first.url().rfind(':') + 1));
  EXPECT_THAT([&] { WebServer("127.0.0.1", port, nothing); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("the port is taken")));
}

TEST(WebServer, AnswersOnlyToItsOwnNames) {
  const Scratch scratch;
  if (!is_installed("curl", scratch)) GTEST_SKIP() << "curl is not installed";
  const auto secret = [](std::string_view /*path*/) { return Response{200, "text/plain", "figures"}; };
  const WebServer server("127.0.0.1", 0, secret, {"shift.example"});
  const auto answer_to = [&](const std::string& host) {
    return run_process({"curl", "--silent", "--noproxy", "*", "--header", "Host: " + host, server.url()}, scratch).out;
  };
  for (const char* own : {"127.0.0.1:1", "localhost", "LOCALHOST:9464", "shift.example."})
    EXPECT_EQ(answer_to(own), "figures") << own;
  for (const char* other : {"other.example", "localhost.example", "127.0.0.1.example:80", "other"})
    EXPECT_THAT(answer_to(other), HasSubstr("monitor.names")) << other;
}

/// The page as Chromium has it after some polls. The run moves on by ten seconds with each of the first three.
/// After that the monitor stands still, or is gone.
std::string page_in_browser(bool monitor_stays, const Scratch& scratch,
                            proto::Status (*status_at)(std::uint64_t) = made_status) {
  Site site(made_occupancy(4000));
  std::atomic<std::uint64_t> polls = 0;
  const WebServer server("127.0.0.1", 0, [&](std::string_view path) {
    if (path == "/status.json" && ++polls <= 3) site.post({status_at(10 * polls)});
    return polls <= 3 || monitor_stays ? site.get(path) : Response{502, "text/plain", ""};
  });
  // Its sandbox does not start as root or in a container. The page is ours, and no name resolves.
  const auto browser =
      run_process({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                   "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                   "--enable-logging=stderr", "--user-data-dir=" + (scratch / "profile").string(),
                   "--window-size=1400,1000", "--virtual-time-budget=5500", "--dump-dom", server.url()},
                  scratch);
  // A script's error would be there, and so would any attempt to load from elsewhere.
  EXPECT_THAT(browser.err, Not(HasSubstr("CONSOLE")));
  return browser.out;
}

TEST(LivePage, FollowsARunInABrowser) {
  const Scratch scratch;
  if (!is_installed("chromium", scratch)) GTEST_SKIP() << "chromium is not installed";
  const std::string page = page_in_browser(true, scratch);
  for (const char* part : {
           "<title>fles: running</title>",
           "0:30 · run 0000000000000abc",
           "<h2>Collisions<span>3 k in all</span></h2><p class=\"figure\"><strong>100</strong>",
           "<strong>2 MB</strong>",
           "K⁰ₛ mass<span>600 candidates in bins of 1 MeV",
           "Λ mass<span>900 candidates",
           "<strong id=\"live\">75%</strong>",
           "<td class=\"reason\">overload</td><td>2</td>",
           "<td>worker 2</td><td class=\"dot bad\">silent for 8 s</td>",
           "</span>25%</td><td class=\"number\">2 / 3</td>",
           "<td>100 ± 200</td>",
           "No hits from station 2.",
           "<td class=\"words\">&lt;img src=x id=injected&gt;",
           "<h2>&lt;img src=x id=injected&gt;",
       }) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  EXPECT_THAT(page, Not(HasSubstr("id=\"injected\"")));
  EXPECT_THAT(page, Not(HasSubstr("NaN")));
  EXPECT_EQ(count_in_text(page, "class=\"curve\""), 5 + 3);
  EXPECT_THAT(page, HasSubstr("id=\"links\" class=\"card\" hidden"));
}

TEST(LivePage, ListsTheWorstOfThousandsOfLinksAndModules) {
  const Scratch scratch;
  if (!is_installed("chromium", scratch)) GTEST_SKIP() << "chromium is not installed";
  const std::string page = page_in_browser(true, scratch, made_status_of_cbm);
  for (const char* part : {
           "run 1234 (0000000000000abc)",
           ">4,996 good<",
           "<tbody><tr><td>0x1000</td><td class=\"dot bad\">silent</td><td class=\"number\">0 B/s</td>",
           "<td>0x1007</td><td class=\"dot wary\">failing</td><td class=\"number\">3.2 MB/s</td>",
           "100 of 5,000",
           "<tbody><tr><td>0x10000402</td><td class=\"dot bad\">dead</td>",
           ">× 10<",
           "<td class=\"words bad\">2.5 GB free</td>",
       }) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  EXPECT_THAT(page, AllOf(Not(HasSubstr("id=\"injected\"")), Not(HasSubstr("NaN"))));
  EXPECT_LT(count_in_text(page, "<tr"), 500);
}

TEST(LivePage, SaysWhenTheMonitorIsGone) {
  const Scratch scratch;
  if (!is_installed("chromium", scratch)) GTEST_SKIP() << "chromium is not installed";
  EXPECT_THAT(page_in_browser(false, scratch),
              AllOf(HasSubstr("<title>fles: no contact</title>"), HasSubstr("<main class=\"stale\">"),
                    HasSubstr("The monitor does not answer."), HasSubstr("Λ mass<span>900 candidates")));
}

}  // namespace
}  // namespace fles::farm::test
