#pragma once

#include "tenon/op.hpp"

namespace tenon::test {

/// Whether oneDNN Graph 3.13 is known to break the op's definition. docs/drop-in.md lists the
/// cases.
bool stock_is_wrong_for(const Op& op);

}  // namespace tenon::test
