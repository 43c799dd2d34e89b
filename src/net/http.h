#pragma once

#include "base/error.h"
#include "net/proxy.h"

namespace apexbuild {

struct HttpRequest {
  std::string url;
  std::optional<std::string> body;  // With one, it is a POST.
  Strings headers;
  int attempts = 3;
  std::uint64_t most_bytes = 4 * kGiB;
};

struct HttpResponse {
  long status = 0;
  std::string body;
  std::string final_url;
  // Set unless the status is 2xx. Its id tells DNS, refusal, time-out, 407 and TLS apart.
  std::optional<Finding> failure;
};

// Gives up on a stalled connection, and tries again only after faults that may pass.
HttpResponse http_fetch(const Network& network, const HttpRequest& request);

}  // namespace apexbuild
