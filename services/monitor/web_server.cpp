#include "services/monitor/web_server.hpp"

#include <arpa/inet.h>
#include <civetweb.h>
#include <fmt/core.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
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

std::string name_for_others(const std::string& host) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return host == "0.0.0.0" && ::gethostname(name.data(), HOST_NAME_MAX) == 0 ? name.data() : host;
}

}  // namespace

/// A foreign page can reach this server through a name of its own that points here, and then read the answers.
bool WebServer::answers_to(const char* host_header) const {
  if (host_header == nullptr) return true;
  std::string name = host_header;
  name.resize(std::min(name.size(), name.find(':')));
  if (name.ends_with('.')) name.pop_back();
  in_addr address{};
  const auto is_it = [&](const std::string& own) { return ::strcasecmp(own.c_str(), name.c_str()) == 0; };
  // Nobody outside a network can own a name without a dot, such as that of a container.
  return ::inet_pton(AF_INET, name.c_str(), &address) == 1 || std::ranges::any_of(names_, is_it) ||
         (!is_on_loopback_ && name.find('.') == std::string::npos);
}

int WebServer::serve(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const std::string_view method = request.request_method;
  const auto& server = *static_cast<const WebServer*>(request.user_data);
  const Response response =
      server.answers_to(mg_get_header(connection, "Host"))
          ? respond(server.handler_, method, request.local_uri)
          : Response{403, "text/plain", "The monitor is not known by that name; add it to monitor.names.\n"};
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

WebServer::WebServer(const std::string& host, int port, Handler handler, std::vector<std::string> names)
    : handler_(std::move(handler)),
      names_(std::move(names)),
      is_on_loopback_(host == "localhost" || host.starts_with("127.")),
      context_(nullptr, mg_stop) {
  names_.insert(names_.end(), {"localhost", host, name_for_others("0.0.0.0")});
  const std::string address = fmt::format("{}:{}", host, port);
  // A browser opens some connections ahead of need, and each takes a thread until it times out.
  std::array<const char*, 7> options{"listening_ports",    address.c_str(), "num_threads", "16",
                                     "request_timeout_ms", "10000",         nullptr};
  mg_callbacks callbacks{};
  callbacks.begin_request = serve;
  context_.reset(mg_start(&callbacks, this, options.data()));
  mg_server_port taken{};
  if (!context_ || mg_get_server_ports(context_.get(), 1, &taken) != 1) {
    // The library does not pass the system's reason on.
    throw std::runtime_error("cannot serve metrics on " + address + ": the port is taken, or the host is not this one");
  }
  url_ = fmt::format("http://{}:{}/", name_for_others(host), taken.port);
}

}  // namespace fles::farm
