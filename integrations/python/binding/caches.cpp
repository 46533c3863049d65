#include "tenon/caches.hpp"

#include "integrations/python/binding/binding.hpp"

namespace tenon::python {

void bind_caches(nb::module_& module) {
  nb::class_<CacheSizes>(module, "CacheSizes", "Bytes for each cache. Those of code are estimates.")
      .def_ro("kernels", &CacheSizes::kernels)
      .def_ro("primitives", &CacheSizes::primitives)
      .def_ro("partitions", &CacheSizes::partitions)
      .def_ro("scratch", &CacheSizes::scratch)
      .def("__repr__", [](const CacheSizes& sizes) {
        return nb::str("CacheSizes(kernels={}, primitives={}, partitions={}, scratch={})")
            .format(sizes.kernels, sizes.primitives, sizes.partitions, sizes.scratch);
      });
  module.def("cache_usage", cache_usage, "What the process keeps from call to call.");
  module.def("cache_limits", cache_limits, "The limit on scratch is for each thread.");
  using Limit = std::optional<size_t>;
  module.def(
      "set_cache_limits",
      [](Limit kernels, Limit primitives, Limit partitions, Limit scratch) {
        const CacheSizes old = cache_limits();
        set_cache_limits({kernels.value_or(old.kernels), primitives.value_or(old.primitives),
                          partitions.value_or(old.partitions), scratch.value_or(old.scratch)});
      },
      nb::kw_only(), "kernels"_a = nb::none(), "primitives"_a = nb::none(),
      "partitions"_a = nb::none(), "scratch"_a = nb::none(), WithoutGil(),
      "Changes the limits that are given, and drops what is over them.");
  module.def("clear_caches", clear_caches, WithoutGil(),
             "Empties every cache. Compiled partitions and constants stay valid.");
}

}  // namespace tenon::python
