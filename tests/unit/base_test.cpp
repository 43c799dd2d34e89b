#include "base/hash.h"
#include "base/redact.h"
#include "base/version.h"
#include "helpers.h"

namespace apexbuild {

TEST_CASE("versions compare by their leading numbers") {
  CHECK(Version("2.10") > Version("2.9.1"));
  CHECK(Version("2.1.0a0+32f93b1") == Version("2.1"));
  CHECK(Version("2.1.2").within(Version("2.1")));
  CHECK_FALSE(Version("2.10").within(Version("2.1")));
  CHECK(Version("2.5.1").satisfies(">=2.0,<2.6"));
  CHECK_FALSE(Version("2.6.0+cu124").satisfies(">=2.0,<2.6"));
  CHECK(normalize_local_version("25.05.Feature/x_1") == "25.5.feature.x.1");
}

TEST_CASE("hashes have their published values") {
  CHECK(sha256_hex("abc").starts_with("ba7816bf8f01cfea"));
  CHECK(sha256_base64("") == "47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU");
}

TEST_CASE("credentials are hidden") {
  CHECK(redact("via http://me:p@ss@proxy:8080/ now") == "via http://***@proxy:8080/ now");
  CHECK(redact("https_proxy=me:word@proxy") == "https_proxy=***@proxy");
  CHECK(redact("https://host/x?private_token=abc&y=1") == "https://host/x?private_token=***&y=1");
  CHECK(redact("https://host/a@b") == "https://host/a@b");
  CHECK(names_a_secret("CI_JOB_TOKEN"));
  CHECK_FALSE(names_a_secret("TOKENIZERS_PARALLELISM"));
}

TEST_CASE("text stays text") {
  CHECK(shell_join({"a", "it's $x", ""}) ==
        (kWindows ? R"(a "it's $x" "")" : R"(a 'it'\''s $x' '')"));
  CHECK(xml_escape("<a&\x1b\">") == "&#60;a&#38;&#34;&#62;");
  CHECK(did_you_mean("unrelated", {"cuda", "cpu"}).empty());
}

}  // namespace apexbuild
