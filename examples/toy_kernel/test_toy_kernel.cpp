// Tests a kernel against libascq. Put your own kernel's launch in the place of toy_kernel.
#include <ascq/ascq.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace
{

constexpr int rows = 16;
constexpr int columns = 100;

// Per-channel quantization to int8. The bug sends ties up, where the device sends them to even.
std::vector<int8_t> toy_kernel(const std::vector<float> &x, const std::vector<float> &scale,
                               bool with_bug)
{
    std::vector<int8_t> y(x.size());
    for (size_t i = 0; i < x.size(); i++) {
        const float scaled = x[i] * scale[i % scale.size()];
        const float rounded = with_bug ? std::floor(scaled + 0.5f) : std::nearbyint(scaled);
        y[i] = static_cast<int8_t>(std::clamp(rounded, -128.0f, 127.0f));
    }
    return y;
}

// Quarters, so that some products are ties and some saturate.
std::vector<float> ramp(size_t count, float first)
{
    std::vector<float> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = first + 0.25f * static_cast<float>(i % 241);
    return values;
}

template <typename Element>
ascq_tensor view(ascq_dtype dtype, const std::vector<int64_t> &shape,
                 const std::vector<Element> &elements)
{
    return ascq_tensor_of(dtype, static_cast<int>(shape.size()), shape.data(), elements.data(),
                          elements.size() * sizeof(Element));
}

} // namespace

int main(int argc, char **argv)
{
    const bool with_bug = argc > 1 && std::string(argv[1]) == "--with-bug";
    const std::vector<float> x = ramp(rows * columns, -30.0f);
    const std::vector<float> scale = ramp(columns, -12.0f);
    const std::vector<int8_t> y = toy_kernel(x, scale, with_bug);

    const ascq_tensor x_view = view(ASCQ_FLOAT32, {rows, columns}, x);
    const ascq_tensor scale_view = view(ASCQ_FLOAT32, {columns}, scale);
    const ascq_tensor y_view = view(ASCQ_INT8, {rows, columns}, y);
    const ascq_call call = ascq_ascend_quant_v2_call(&x_view, &scale_view, nullptr, nullptr);
    const ascq_tensor *actual[] = {&y_view};

    const auto verdict = std::make_unique<ascq_verdict>();
    ascq_error error;
    if (ascq_check(&call, actual, nullptr, nullptr, verdict.get(), &error) != ASCQ_OK) {
        std::cerr << error.message << '\n';
        return 2;
    }
    std::vector<char> report(ASCQ_VERDICT_TEXT_SIZE);
    ascq_verdict_text(verdict.get(), report.data(), report.size());
    std::cout << report.data();
    return verdict->passed ? 0 : 1;
}
