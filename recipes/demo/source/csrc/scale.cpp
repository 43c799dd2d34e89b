#include <torch/extension.h>

namespace {

at::Tensor scale(const at::Tensor& values, double factor) { return values * factor; }

}  // namespace

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("scale", &scale); }
