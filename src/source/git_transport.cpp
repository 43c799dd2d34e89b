#include "source/git_transport.h"

#include <git2.h>
#include <git2/sys/transport.h>
#if __has_include(<git2/sys/errors.h>)  // From libgit2 1.8.
#include <git2/sys/errors.h>
#endif

#include "base/regex.h"
#include "net/url.h"

namespace apexbuild {
namespace {

// Some hosts speak the smart protocol only to an agent that starts with "git/".
constexpr const char* kGitAgent = "User-Agent: git/2.0 (apexbuild)";

// One request and its answer. It is sent when libgit2 first reads.
struct Exchange : git_smart_subtransport_stream {
  HttpRequest request;
  std::optional<std::string> answer;
  std::size_t position = 0;
};

struct Connection : git_smart_subtransport {
  CurlTransport* owner = nullptr;
  std::string base;  // Where a redirect of the first request led.
};

int report_to_git(const std::string& message) {
  git_error_set_str(GIT_ERROR_NET, message.c_str());
  return GIT_ERROR;
}

int read_answer(git_smart_subtransport_stream* stream, char* buffer, std::size_t size,
                std::size_t* count) try {
  auto& exchange = *static_cast<Exchange*>(stream);
  auto& connection = *static_cast<Connection*>(stream->subtransport);
  if (!exchange.answer) {
    HttpResponse response = http_fetch(*connection.owner->network, exchange.request);
    connection.owner->failure = response.failure;
    if (response.failure) return report_to_git(response.failure->message);
    const std::string moved = Regex(R"(^(.*)/info/refs\?)").capture(response.final_url);
    if (!moved.empty() && public_url(moved) != public_url(connection.base)) connection.base = moved;
    exchange.answer = std::move(response.body);
  }
  *count = exchange.answer->copy(buffer, size, exchange.position);
  exchange.position += *count;
  return 0;
} catch (const std::exception& error) {  // An exception must not cross libgit2's frames.
  return report_to_git(error.what());
}

int open_exchange(git_smart_subtransport_stream** stream, git_smart_subtransport* transport,
                  const char* url, git_smart_service_t service) {
  auto& connection = *static_cast<Connection*>(transport);
  if (connection.base.empty()) connection.base = Regex("/+$").replace_all(url, "");
  auto exchange = std::make_unique<Exchange>();
  exchange->subtransport = transport;
  exchange->read = read_answer;
  exchange->write = [](git_smart_subtransport_stream* self, const char* bytes, std::size_t size) {
    static_cast<Exchange*>(self)->request.body->append(bytes, size);
    return 0;
  };
  exchange->free = [](git_smart_subtransport_stream* self) { delete static_cast<Exchange*>(self); };
  if (service == GIT_SERVICE_UPLOADPACK_LS) {
    exchange->request = list_refs_request(connection.base);
  } else {
    exchange->request = {connection.base + "/git-upload-pack",
                         "",
                         {kGitAgent, "Content-Type: application/x-git-upload-pack-request",
                          "Accept: application/x-git-upload-pack-result", "Expect:"}};
  }
  *stream = exchange.release();
  return 0;
}

int open_connection(git_smart_subtransport** transport, git_transport* /*parent*/, void* owner) {
  auto connection = std::make_unique<Connection>();
  connection->owner = static_cast<CurlTransport*>(owner);
  connection->action = open_exchange;
  connection->close = [](git_smart_subtransport*) { return 0; };
  connection->free = [](git_smart_subtransport* self) { delete static_cast<Connection*>(self); };
  *transport = connection.release();
  return 0;
}

}  // namespace

HttpRequest list_refs_request(const std::string& repository) {
  return {Regex("/+$").replace_all(repository, "") + "/info/refs?service=git-upload-pack",
          std::nullopt,
          {kGitAgent}};
}

void CurlTransport::attach(git_remote_callbacks& callbacks) {
  callbacks.payload = this;
  callbacks.transport = [](git_transport** transport, git_remote* remote, void* self) {
    git_smart_subtransport_definition definition{open_connection, 1, self};
    return git_transport_smart(transport, remote, &definition);
  };
}

}  // namespace apexbuild
