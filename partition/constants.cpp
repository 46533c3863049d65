#include "backend/constant_store.hpp"
#include "partition/out_of_memory.hpp"
#include "tenon/compiled_partition.hpp"

namespace tenon {

Constants::Constants(std::initializer_list<Argument> tensors) try : store_(new ConstantStore) {
  for (const Argument& tensor : tensors) bind(tensor);
} catch (...) {
  rethrow_while("binding constants");
}

void Constants::bind(const Argument& tensor) try {
  store_->bind(tensor.tensor.id, tensor.data, tensor.bytes);
} catch (...) {
  rethrow_while("binding a constant");
}
void Constants::unbind(Id id) { store_->unbind(id); }
void Constants::allocate_with(ConstantStore::Allocate allocate) {
  store_->allocate_with(std::move(allocate));
}
std::size_t Constants::packed_bytes() const { return store_->packed_bytes(); }
void Constants::clear_packed() { store_->clear_packed(); }
void Constants::Delete::operator()(ConstantStore* store) const { delete store; }

}  // namespace tenon
