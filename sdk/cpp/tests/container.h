// A stand-in for a container, which sends requests to a session over a real socket.
#pragma once

#include <egret/egret.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "check.h"
#include "session.h"

using egret::Next;
using egret::Tuple;
using egret::Value;
using Strings = std::vector<std::string>;
using Numbers = std::vector<int64_t>;

// A request has the same form as an answer.
using Ask = egret::detail::Answer;

template <class... T>
std::string encoded(const T&... values) {
  std::string bytes;
  (egret::Encoder(bytes).put(values), ...);
  return bytes;
}

template <class T>
egret::Bytes column(const std::vector<T>& numbers) {
  return {std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T))};
}

// An Exchange is all the answers to one request.
struct Exchange {
  Strings ops;
  std::vector<std::map<std::string, Value>> answers;

  template <class T>
  T get(const std::string& key, size_t answer) const {
    auto entry = answers.at(answer).find(key);
    return entry == answers.at(answer).end() ? T{} : entry->second.as<T>();
  }

  template <class T>
  T last(const std::string& key) const {
    return get<T>(key, answers.size() - 1);
  }

  std::string error() const { return ops.back() == "error" ? last<std::string>("message") : "no error"; }

  // Gives the bytes under a key, of all the emits together.
  std::string emitted(const std::string& key = "tuples") const {
    std::string bytes;
    for (size_t i = 0; i < ops.size(); ++i) bytes += ops[i] == "emit" ? get<std::string>(key, i) : "";
    return bytes;
  }
};

class Container {
 public:
  explicit Container(std::vector<egret::Class> classes) : classes_(std::move(classes)) {
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets_) == 0);
    process_ = std::thread([this] { egret::detail::Session(sockets_[1], classes_).run(); });
  }

  // Starts T, with one input of the one field "word", and three receivers on its first stream.
  template <class T>
  static std::unique_ptr<Container> open() {
    auto container = std::make_unique<Container>(std::vector{egret::component<T>("only")});
    container->hello = container->ask(Ask("hello").set("version", 1));
    std::map<std::string, Value> input{
        {"component", Value("split")}, {"stream", Value("default")}, {"fields", Value(Strings{"word"})}};
    Ask open("open");
    open.set("component", "it").set("index", 2).set("inputs", std::tuple{input}).set("instances", Numbers{3});
    CHECK_CONTAINS(container->ask(open).error(), "no error");
    return container;
  }

  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;

  ~Container() {
    close(sockets_[0]);
    process_.join();
    close(sockets_[1]);
  }

  Exchange ask(Ask request) const {
    egret::detail::Channel(sockets_[0]).send(request);
    Exchange exchange;
    do {
      uint32_t size = 0;
      CHECK(recv(sockets_[0], &size, sizeof size, MSG_WAITALL) == sizeof size);
      std::string message(size, 0);
      CHECK(recv(sockets_[0], message.data(), size, MSG_WAITALL) == static_cast<ssize_t>(size));
      exchange.answers.push_back(egret::Decoder(message).get<std::map<std::string, Value>>());
      exchange.ops.push_back(exchange.last<std::string>("op"));
    } while (exchange.ops.back() == "emit" || exchange.ops.back() == "settle");
    return exchange;
  }

  Exchange hello;

 private:
  std::vector<egret::Class> classes_;
  int sockets_[2] = {};
  std::thread process_;
};

// Makes a batch in which a word's key group is its length.
inline Ask batch(const Strings& words) {
  std::string tuples;
  std::vector<uint16_t> groups;
  for (const auto& word : words) {
    tuples += encoded(word);
    groups.push_back(static_cast<uint16_t>(word.size()));
  }
  return Ask("process").set("n", words.size()).set("tuples", egret::Bytes{tuples}).set("groups", column(groups));
}
