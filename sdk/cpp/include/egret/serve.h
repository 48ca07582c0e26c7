#pragma once

#include <functional>
#include <memory>

#include "egret/component.h"
#include "egret/parameters.h"

namespace egret {

// A Class is a kind of component that a program offers, under the name that a topology gives as `class`.
struct Class {
  std::string name;
  std::function<std::unique_ptr<Component>(const Parameters&)> make;
};

// Offers T, whose constructor takes `const egret::Parameters&` or nothing.
template <class T>
Class component(std::string name) {
  return {std::move(name), []([[maybe_unused]] const Parameters& parameters) -> std::unique_ptr<Component> {
            if constexpr (std::is_constructible_v<T, const Parameters&>) {
              return std::make_unique<T>(parameters);
            } else {
              return std::make_unique<T>();
            }
          }};
}

// Runs the class that the container asks for, until it is done with it. Returns the program's exit status.
int serve(const std::vector<Class>& classes);

}  // namespace egret
