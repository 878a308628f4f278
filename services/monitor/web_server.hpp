#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct mg_connection;  // NOLINT(readability-identifier-naming)
struct mg_context;     // NOLINT(readability-identifier-naming)

namespace fles::farm {

struct Response {
  int code;
  std::string_view type;
  std::string body;
};

/// Answers GET and HEAD, on threads of its own. It serves no files, and lets a page load nothing from elsewhere.
class WebServer {
 public:
  using Handler = std::function<Response(std::string_view path)>;

  /// Port 0 takes a free one. It answers to its addresses, its machine's names, and `names`.
  WebServer(const std::string& host, int port, Handler handler, std::vector<std::string> names = {});
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;

  /// Such as "http://127.0.0.1:9464/". If it listens on all interfaces, with the machine's name.
  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  static int serve(mg_connection* connection);
  [[nodiscard]] bool answers_to(const char* host_header) const;

  Handler handler_;
  std::vector<std::string> names_;
  bool is_on_loopback_;
  std::string url_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;  ///< Last, so that its threads end first.
};

}  // namespace fles::farm
