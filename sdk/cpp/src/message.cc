#include "egret/detail/message.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

namespace egret::detail {
namespace {

constexpr size_t max_message = 128 << 20;

// An answer begins with its length, the tag of a map, and the map's count, which always fits into one byte.
constexpr size_t length_size = sizeof(uint32_t), count_at = length_size + 1;

#ifdef MSG_NOSIGNAL
constexpr int send_flags = MSG_NOSIGNAL;
#else
constexpr int send_flags = 0;
#endif

}  // namespace

Request::Request(Decoder& in) {
  for (size_t n = in.map(); n > 0; --n) {
    auto key = in.get<std::string_view>();
    entries_.emplace_back(key, in.skip());
  }
}

std::string_view Request::find(std::string_view key) const {
  for (const auto& entry : entries_) {
    if (entry.first == key) return entry.second;
  }
  return {};
}

Answer::Answer(std::string_view op) : bytes_(length_size, 0) {
  Encoder(bytes_).map(0);
  set("op", op);
}

Encoder Answer::add(std::string_view key) {
  ++bytes_[count_at];
  Encoder out(bytes_);
  out.put(key);
  return out;
}

std::string_view Answer::framed() {
  size_t size = bytes_.size() - length_size;
  if (size > max_message) {
    throw std::length_error("a message would take " + std::to_string(size) +
                            " bytes, and the limit is 128 MiB; use smaller tuples, or more key groups");
  }
  auto length = static_cast<uint32_t>(size);
  std::memcpy(bytes_.data(), &length, length_size);
  return bytes_;
}

Request Channel::receive() {
  uint32_t length = 0;
  fill(reinterpret_cast<char*>(&length), length_size);
  if (length > max_message) throw DecodeError("a request claims to have " + std::to_string(length) + " bytes");
  if (length > received_.size()) received_.resize(length);
  fill(received_.data(), length);
  return Decoder({received_.data(), length}).get<Request>();
}

void Channel::fill(char* to, size_t size) const {
  for (size_t done = 0; done < size;) {
    ssize_t n = ::read(socket_, to + done, size - done);
    if (n > 0) {
      done += static_cast<size_t>(n);
    } else if (n == 0 || errno != EINTR) {
      throw Disconnected();
    }
  }
}

void Channel::send(Answer& answer) const {
  for (std::string_view rest = answer.framed(); !rest.empty();) {
    ssize_t n = ::send(socket_, rest.data(), rest.size(), send_flags);
    if (n >= 0) {
      rest.remove_prefix(static_cast<size_t>(n));
    } else if (errno != EINTR) {
      throw Disconnected();
    }
  }
}

}  // namespace egret::detail
