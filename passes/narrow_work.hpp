#pragma once

#include "passes/passes.hpp"

namespace tenon::passes {

void narrow_work(Compilation& compilation);

}  // namespace tenon::passes
