#pragma once

#include "egret/component.h"

namespace egret {

using Labels = std::map<std::string, std::string>;

namespace detail {

// A Metric is reported every second, for as long as it lasts. It must not outlive its component.
class Metric {
 public:
  Metric(const Metric&) = delete;
  Metric& operator=(const Metric&) = delete;

  double value() const { return value_; }
  void encode(Encoder& out) const;

 protected:
  Metric(Component* owner, const char* kind, std::string name, std::string help, Labels labels);
  ~Metric();

  double value_ = 0;

 private:
  Component* owner_;
  const char* kind_;
  std::string name_, help_;
  Labels labels_;
};

}  // namespace detail

// A Counter only grows: `egret::Counter words{this, "words_total", "Words counted."};`
class Counter : public detail::Metric {
 public:
  Counter(Component* owner, std::string name, std::string help, Labels labels = {})
      : Metric(owner, "counter", std::move(name), std::move(help), std::move(labels)) {}

  void add(double amount = 1) {
    if (!(amount >= 0)) throw std::invalid_argument("a counter can only grow; use a Gauge");
    value_ += amount;
  }
};

class Gauge : public detail::Metric {
 public:
  Gauge(Component* owner, std::string name, std::string help, Labels labels = {})
      : Metric(owner, "gauge", std::move(name), std::move(help), std::move(labels)) {}

  void set(double value) { value_ = value; }
  void add(double amount) { value_ += amount; }
};

}  // namespace egret
