#include "egret/metrics.h"

#include <algorithm>

namespace egret::detail {

Metric::Metric(Component* owner, const char* kind, std::string name, std::string help, Labels labels)
    : owner_(owner), kind_(kind), name_(std::move(name)), help_(std::move(help)), labels_(std::move(labels)) {
  owner_->metrics_.push_back(this);
}

Metric::~Metric() {
  auto& metrics = owner_->metrics_;
  metrics.erase(std::find(metrics.begin(), metrics.end(), this));
}

void Metric::encode(Encoder& out) const {
  out.map(5);
  out.entry("name", name_).entry("kind", kind_).entry("help", help_).entry("labels", labels_).entry("value", value_);
}

}  // namespace egret::detail
