/* libascq: what Ascend NPU kernels compute, on a CPU. This header includes all the others. */
#ifndef ASCQ_ASCQ_H
#define ASCQ_ASCQ_H

#include "ascq/ascend_quant_v2.h"
#include "ascq/call.h"
#include "ascq/cast.h"
#include "ascq/check.h"
#include "ascq/compare.h"
#include "ascq/dequant_swiglu_quant.h"
#include "ascq/dynamic_mx_quant.h"
#include "ascq/dynamic_quant.h"
#include "ascq/explain.h"
#include "ascq/flat_quant.h"
#include "ascq/generate.h"
#include "ascq/grouped_matmul.h"
#include "ascq/layout.h"
#include "ascq/matmul.h"
#include "ascq/mc2.h"
#include "ascq/mc2_aclnn.h"
#include "ascq/quant_all_reduce.h"
#include "ascq/quant_matmul.h"
#include "ascq/quant_reduce_scatter.h"
#include "ascq/quantize.h"
#include "ascq/registry.h"
#include "ascq/swiglu_group_quant.h"
#include "ascq/trans_quant_param.h"
#include "ascq/transport.h"
#include "ascq/version.h"

#endif
