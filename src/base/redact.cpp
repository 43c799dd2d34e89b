#include "base/redact.h"

#include <mutex>

#include "base/regex.h"
#include "base/text.h"

namespace apexbuild {
namespace {

std::mutex secrets_mutex;
Strings secrets;

}  // namespace

void register_secret(const std::string& secret) {
  // Hiding every "1" or "true" would ruin the output, and show what the secret is.
  if (secret.size() < 6) return;
  const std::scoped_lock lock(secrets_mutex);
  append_new(secrets, secret);
}

bool names_a_secret(std::string_view variable) {
  static const Regex credential(
      "(?i)(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS|JWT|(API|ACCESS|PRIVATE)_?KEY)($|_)|"
      "ACCESSTOKEN");
  return credential.found_in(variable);
}

std::string redact(std::string_view text) {
  // Greedy, since people paste passwords that hold an @.
  static const Regex user_info(R"((://)[^/\s]+@)");
  static const Regex bare_proxy(R"((?i)(proxy[= ]['"]?)[^/\s:]+:[^/\s]+@)");
  static const Regex parameter(R"((?i)([?&](?:\w*token|password|\w*signature|sig|key)=)[^&\s'"]+)");
  static const Regex header(R"((?i)(authorization: *\w+ |bearer-token=)[^\s'"]+)");
  std::string hidden = user_info.replace_all(std::string(text), R"(\1***@)");
  hidden = bare_proxy.replace_all(std::move(hidden), R"(\1***@)");
  hidden = header.replace_all(parameter.replace_all(std::move(hidden), R"(\1***)"), R"(\1***)");
  const std::scoped_lock lock(secrets_mutex);
  for (const auto& secret : secrets) hidden = replace_all(hidden, secret, "***");
  return hidden;
}

}  // namespace apexbuild
