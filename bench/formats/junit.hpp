// One suite of JUnit XML, as CI systems read it.
#pragma once

#include <string>
#include <string_view>

namespace ringside {

class JunitSuite {
 public:
  struct Test {
    std::string_view group;
    std::string_view name;
    std::string_view message;
  };

  void pass(const Test& test);
  void skip(const Test& test);
  void fail(const Test& test, std::string_view type);

  // `summary` is about the suite as a whole, and may be empty.
  [[nodiscard]] std::string to_xml(std::string_view name, std::string_view summary) const;

 private:
  void add(const Test& test, const std::string& inside);

  std::string body_;
  size_t tests_ = 0;
  size_t failures_ = 0;
  size_t skips_ = 0;
};

}  // namespace ringside
