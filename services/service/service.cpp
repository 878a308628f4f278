#include "services/service/service.hpp"

#include <malloc.h>

#include <limits>
#include <memory>

#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"
#include "io/text/toml_table.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/run_failed.hpp"
#include "services/runtime/signals.hpp"
#include "services/runtime/ticker.hpp"
#include "services/scheduler/control.hpp"
#include "services/scheduler/prepared_run.hpp"
#include "services/service/run_files.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;

constexpr int kCurrentRunVersion = 1;
constexpr std::int64_t kLargestRunNumber = std::numeric_limits<std::int64_t>::max();

class Service {
 public:
  Service(const Config& config, const std::function<Config()>& reread, const SchedulerOptions& options)
      : config_(config), reread_(reread), front_(open_front(config, options)) {}

  void serve(std::optional<std::uint64_t> first_run) {
    fs::create_directories(config_.output.folder);
    if (io::is_taken(current_run_file())) {
      go_on();
    } else if (first_run && !io::is_taken(folder_of(*first_run))) {
      proto::Control control;
      control.set_command(proto::Control::COMMAND_START);
      control.set_number(*first_run);
      log::record(fmt::format("Command \"{}\" from the command line: {}", words_of(control), command(control).text()));
    }
    while (drain_requests() == 0) {
      if (run_) {
        conduct();
      } else {
        wait_for_start();
      }
    }
  }

 private:
  /// It tells a restarted scheduler what is under way.
  [[nodiscard]] fs::path current_run_file() const { return config_.output.folder / "current-run.toml"; }
  [[nodiscard]] fs::path folder_of(std::uint64_t number) const { return config_of_run(config_, number).output.folder; }
  [[nodiscard]] fs::path files_of(std::uint64_t number) const { return folder_of(number) / "config"; }

  void go_on() {
    const toml::table document = io::read_toml(current_run_file());
    const io::TomlTable table(document, "");
    table.check_version(kCurrentRunVersion);
    load(static_cast<std::uint64_t>(table.integer("run", 1, kLargestRunNumber)), false);
  }

  void load(std::uint64_t number, bool resume) {
    run_ = std::make_unique<PreparedRun>(config_of_run(config_, number, files_of(number)),
                                         SchedulerOptions{.resume = resume, .run = number});
    run_->files = pack_files(files_of(number));
  }

  void conduct() {
    const std::uint64_t number = run_->config.farm.run_number.value();
    last_.Clear();
    last_.set_run_number(number);
    try {
      run_->conduct(front_);
    } catch (const RunFailed& failure) {
      log::record(fmt::format("Run {} has failed: {}", number, failure.what()));
      last_.set_failure(failure.what());
    }
    fs::remove(current_run_file());
    io::sync_folder(config_.output.folder);
    if (std::exchange(is_new_, false) && run_->configuration.opening().run() == 0) free_number(number);
    run_.reset();
    log::set_run(0);
    ::malloc_trim(0);
  }

  /// For a run that has never had any data.
  void free_number(std::uint64_t number) const {
    std::error_code ignored;
    fs::remove_all(files_of(number), ignored);
    fs::remove(folder_of(number), ignored);
  }

  void wait_for_start() {
    Socket& socket = front_.socket();
    log::info("Listening on {} for the start of a run", socket.endpoint());
    Outbox outbox(socket);
    last_.set_state(proto::Status::STATE_IDLE);
    for (Ticker ticker; !run_ && drain_requests() == 0; check_stop_signals()) {
      if (const std::optional<Received> received = socket.receive(); !received) {
        socket.wait(kTick / 2);
      } else if (front_.admits(*received, outbox)) {
        handle(*received, outbox);
      }
      if (!run_ && (ticker.due() || front_.take_new_observer())) front_.publish(last_, outbox);
    }
  }

  void handle(const Received& received, Outbox& outbox) {
    const proto::Message& message = received.message;
    if (message.has_control()) return front_.answer(received, command(message.control()), outbox);
    if (message.has_run_query()) {
      proto::Message reply = outbox.message();
      reply.mutable_run_offer();
      outbox.reply(received, reply);
    } else if (message.has_hello() && !message.hello().has_run_number()) {
      outbox.reply(received, outbox.failure("the scheduler is that of a service; set farm.service = true"));
    } else if (message.has_hello() || message.has_alive()) {
      outbox.reply(received, outbox.failure("the run has ended"));
    }
  }

  [[nodiscard]] proto::Answer command(const proto::Control& control) {
    using proto::Control;
    if (control.command() != Control::COMMAND_START) {
      const bool ends = control.command() == Control::COMMAND_DRAIN || control.command() == Control::COMMAND_STOP;
      return answer_of(ends && !control.has_worker(), "no run is under way");
    }
    try {
      start(control.number(), control.resume());
      return answer_of(true, fmt::format("run {} is under way", control.number()));
    } catch (const std::exception& error) {
      run_.reset();
      if (std::exchange(is_new_, false)) free_number(control.number());
      return answer_of(false, fmt::format("run {} cannot start: {}", control.number(), error.what()));
    }
  }

  void start(std::uint64_t number, bool resume) {
    if (number == 0 || number > kLargestRunNumber) throw std::invalid_argument("that is no number for a run");
    const fs::path folder = folder_of(number);
    if (!resume) {
      if (!fs::create_directory(folder))
        throw io::FileError(folder, "the number has been used; --resume goes on with that run");
      is_new_ = true;
      fs::create_directory(files_of(number));
      write_run_files(reread_(), files_of(number));
      io::sync_folder(folder);
    } else if (!io::is_taken(files_of(number))) {
      throw io::FileError(folder, "there is no such run to resume");
    }
    load(number, resume);
    write_whole(current_run_file(), fmt::format("format_version = {}\nrun = {}\n", kCurrentRunVersion, number));
    io::sync_folder(config_.output.folder);
  }

  const Config& config_;
  const std::function<Config()>& reread_;
  Front front_;
  std::unique_ptr<PreparedRun> run_;
  bool is_new_ = false;  ///< Whether this process has made the run's folder.
  proto::Status last_;   ///< What observers see between runs.
};

}  // namespace

void run_service(const Config& config, const std::function<Config()>& reread, const SchedulerOptions& options) {
  if (options.resume || options.overwrite)
    throw std::invalid_argument(
        "a service takes no --resume or --overwrite; fles ctl start begins or resumes its runs");
  log::open("scheduler", config.farm.log_level, config.farm.log_format);
  Service(config, reread, options).serve(options.run);
}

}  // namespace fles::farm
