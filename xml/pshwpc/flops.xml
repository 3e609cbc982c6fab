<?xml version="1.0" encoding="UTF-8"?>
<!-- Floating-point operations by precision, the vectorised share, and the effective clock. -->
<ps_hwpc_eventlist class="PAPI">
  <ps_hwpc_event type="preset" name="PAPI_TOT_CYC"/>
  <ps_hwpc_event type="preset" name="PAPI_TOT_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_REF_CYC"/>
  <ps_hwpc_event type="preset" name="PAPI_FP_OPS"/>
  <ps_hwpc_event type="preset" name="PAPI_SP_OPS"/>
  <ps_hwpc_event type="preset" name="PAPI_DP_OPS"/>
  <ps_hwpc_event type="preset" name="PAPI_FP_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_VEC_INS"/>
</ps_hwpc_eventlist>
