#pragma once

#include <functional>
#include <string_view>

#include <gtest/gtest.h>

#include "tenon/error.hpp"

namespace tenon::test {

/// Whether `work` throws an Error with this status, whose message holds `text`.
testing::AssertionResult fails_with(Status status, std::string_view text,
                                    const std::function<void()>& work);

}  // namespace tenon::test
