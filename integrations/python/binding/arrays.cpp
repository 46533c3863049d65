#include "integrations/python/binding/arrays.hpp"

#include <format>
#include <memory>

namespace tenon::python {
namespace {

std::optional<nb::dlpack::dtype> dlpack_type(DataType type) {
  using Code = nb::dlpack::dtype_code;
  const auto with = [&](Code code) {
    return nb::dlpack::dtype{std::to_underlying(code), static_cast<uint8_t>(bits_of(type)), 1};
  };
  switch (type) {
    case DataType::f32:
    case DataType::f16: return with(Code::Float);
    case DataType::bf16: return with(Code::Bfloat);
    case DataType::s64:
    case DataType::s32:
    case DataType::s16:
    case DataType::s8: return with(Code::Int);
    case DataType::u8: return with(Code::UInt);
    case DataType::boolean: return with(Code::Bool);
    default: return std::nullopt;
  }
}

// The array's own description of a tensor.
LogicalTensor as_given(const LogicalTensor& tensor) {
  if (dlpack_type(tensor.type)) {
    return {tensor.id, tensor.type, tensor.shape,
            tensor.strides.value_or(dense_strides(tensor.shape.value_or(Dims())))};
  }
  return {tensor.id, DataType::u8, Dims{static_cast<int64_t>(tensor.bytes())}, Dims{1}};
}

bool holds(const Array& array, const Dims& shape, const Dims& strides) {
  if (array.ndim() != shape.size()) return false;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (std::cmp_not_equal(array.shape(i), shape[i])) return false;
    if (shape[i] > 1 && array.size() > 0 && array.stride(i) != strides[i]) return false;
  }
  return true;
}

}  // namespace

Array borrow(nb::handle object, const LogicalTensor& tensor, bool for_writing) {
  const auto refuse = [&](const std::string& found) {
    throw Error(Status::invalid_argument, std::format("expected tensor {} to be {}, found {}",
                                                      tensor.id, to_string(tensor), found));
  };
  Array array;
  if (!nb::try_cast(object, array, false))
    refuse(std::format("a {} that cannot be shared", nb::inst_name(object).c_str()));
  if (nb::ndarray<> writable; for_writing && !nb::try_cast(object, writable, false))
    refuse("an array that cannot be written");
  const LogicalTensor wanted = as_given(tensor);
  if (array.dtype() != dlpack_type(wanted.type)) refuse("elements of another type");
  if (!holds(array, wanted.shape.value_or(Dims()), *wanted.strides))
    refuse(std::format("shape {} and strides {}", std::span(array.shape_ptr(), array.ndim()),
                       std::span(array.stride_ptr(), array.ndim())));
  return array;
}

nb::object allocate(const LogicalTensor& tensor) {
  constexpr std::align_val_t line{64};
  const nb::capsule owner(operator new(tensor.bytes(), line),
                          [](void* data) noexcept { operator delete(data, line); });
  const LogicalTensor given = as_given(tensor);
  const std::vector<size_t> shape(given.shape->begin(), given.shape->end());
  const auto wrap = [&]<class Framework> {
    return nb::cast(nb::ndarray<Framework>(owner.data(), shape.size(), shape.data(), owner,
                                           given.strides->data(), *dlpack_type(given.type),
                                           nb::device::cpu::value));
  };
  return given.type == DataType::bf16 ? wrap.operator()<nb::array_api>()
                                      : wrap.operator()<nb::numpy>();
}

}  // namespace tenon::python
