#pragma once

#include <string>
#include <utility>

namespace foveal {

/// An input as a user named it, which may be a camera's address with a password. It does not
/// convert to text, so whatever prints it has to ask for the masked form.
///
/// An address that is mistyped, as in rtsp:/admin:secret@cam, keeps its secret all the same. The
/// name of a file that exists has none.
class Address {
 public:
  Address() = default;
  explicit Address(std::string text);

  /// With "***" for each password, token or key.
  [[nodiscard]] const std::string& shown() const { return shown_; }
  [[nodiscard]] bool has_secret() const { return !secret_.empty(); }
  /// Only for the call that opens it.
  [[nodiscard]] const std::string& reveal() const { return has_secret() ? secret_ : shown_; }

 private:
  std::string shown_;
  /// The whole text, where that differs.
  std::string secret_;
};

/// For others' text that may quote an address, such as a message or a client's name for an image.
std::string masking_urls(const std::string& text);
/// The same for a text of several lines, such as a recipe, each of which may hold an address.
std::string masking_each_line(const std::string& text);

/// Throws `bad_argument` for one with a secret, where only a file will do.
void require_no_secret(const Address& address);

}  // namespace foveal
