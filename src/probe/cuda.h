#pragma once

#include "os/cache.h"
#include "probe/facts.h"

namespace apexbuild {

// Every toolkit and GPU. The chosen toolkit is CUDA_HOME's if its major version is torch's, and
// otherwise the closest to torch's.
CudaFacts probe_cuda(const PythonFacts& python, const TorchFacts& torch, const Cache& cache);
// Its `home` is "" unless `home` holds a working nvcc.
CudaToolkit probe_toolkit(const Path& home);
inline Path conda_toolkit_home(const Path& prefix) {
  return kWindows ? prefix / "Library" : prefix;
}
std::vector<Gpu> probe_gpus(const Cache& cache);

// What stops a tiny kernel from compiling with this pair, or "".
std::string try_toolkit(const CudaToolkit& toolkit, const CompilerFacts& compiler,
                        const Cache& cache);

// The headers that torch and apex include, which neither the toolkit nor pip's packages have.
Strings missing_cuda_headers(const CudaToolkit& toolkit, const TorchFacts& torch);
// pip's NVIDIA packages that have a library whose headers the toolkit lacks.
Strings supplementary_cuda_folders(const CudaToolkit& toolkit, const TorchFacts& torch);

}  // namespace apexbuild
