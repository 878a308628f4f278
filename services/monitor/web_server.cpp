#include "services/monitor/web_server.hpp"

#include <civetweb.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <stdexcept>

namespace fles::farm {
namespace {

Response respond(const WebServer::Handler& handler, std::string_view method, const char* path) {
  if (method != "GET" && method != "HEAD") return {405, "text/plain", "Only GET and HEAD are served.\n"};
  try {
    return handler(path == nullptr ? "" : path);
  } catch (const std::exception& error) {
    return {500, "text/plain", std::string(error.what()) + "\n"};
  }
}

int serve(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const std::string_view method = request.request_method;
  const Response response = respond(*static_cast<WebServer::Handler*>(request.user_data), method, request.local_uri);
  std::string text = fmt::format(
      "HTTP/1.1 {} {}\r\n"
      "Content-Type: {}; charset=utf-8\r\n"
      "Content-Length: {}\r\n"
      "Content-Security-Policy: default-src 'self'\r\n"
      "X-Content-Type-Options: nosniff\r\n"
      "Cache-Control: no-store\r\n"
      "Allow: GET, HEAD\r\n"
      "Connection: close\r\n\r\n",
      response.code, mg_get_response_code_text(connection, response.code), response.type, response.body.size());
  if (method != "HEAD") text += response.body;
  mg_write(connection, text.data(), text.size());
  return response.code;
}

std::string name_for_others(const std::string& host) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return host == "0.0.0.0" && ::gethostname(name.data(), HOST_NAME_MAX) == 0 ? name.data() : host;
}

}  // namespace

WebServer::WebServer(const std::string& host, int port, Handler handler)
    : handler_(std::move(handler)), context_(nullptr, mg_stop) {
  const std::string address = fmt::format("{}:{}", host, port);
  // A browser opens some connections ahead of need, and each takes a thread until it times out.
  std::array<const char*, 7> options{"listening_ports",    address.c_str(), "num_threads", "16",
                                     "request_timeout_ms", "10000",         nullptr};
  mg_callbacks callbacks{};
  callbacks.begin_request = serve;
  context_.reset(mg_start(&callbacks, &handler_, options.data()));
  mg_server_port taken{};
  if (!context_ || mg_get_server_ports(context_.get(), 1, &taken) != 1) {
    // The library does not pass the system's reason on.
    throw std::runtime_error("cannot serve metrics on " + address + ": the port is taken, or the host is not this one");
  }
  url_ = fmt::format("http://{}:{}/", name_for_others(host), taken.port);
}

}  // namespace fles::farm
