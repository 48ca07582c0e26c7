// The messages of the process protocol.
#pragma once

#include "egret/codec.h"

namespace egret::detail {

// A Request is a view of a map with string keys.
class Request {
 public:
  Request() = default;
  explicit Request(Decoder& in);

  std::string_view op() const { return get<std::string_view>("op"); }

  // A key that is missing, or null, gives T's zero.
  template <class T>
  T get(std::string_view key) const {
    Decoder in(find(key));
    return in.done() || in.peek() == Kind::null ? T{} : in.get<T>();
  }

 private:
  std::string_view find(std::string_view key) const;

  std::vector<std::pair<std::string_view, std::string_view>> entries_;
};

class Answer {
 public:
  explicit Answer(std::string_view op);

  template <class T>
  Answer& set(std::string_view key, const T& value) {
    add(key).put(value);
    return *this;
  }

  // Begins an entry, whose value the caller must write.
  Encoder add(std::string_view key);

  // Gives the message with its length before it.
  std::string_view framed();

 private:
  std::string bytes_;
};

// Disconnected says that the container has gone. It is no std::exception, so that a component's handlers let it by.
struct Disconnected {};

// A Channel is the socket to the container.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}

  // The request lasts until the next call.
  Request receive();
  void send(Answer& answer) const;

 private:
  void fill(char* to, size_t size) const;

  int socket_;
  std::string received_;
};

}  // namespace egret::detail

template <>
struct egret::Codec<egret::detail::Request> {
  static detail::Request decode(Decoder& in) { return detail::Request(in); }
};
