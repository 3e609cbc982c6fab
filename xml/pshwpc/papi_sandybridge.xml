<?xml version="1.0" encoding="UTF-8"?>
<!-- The 22 events that PerfSuite counted on Sandy Bridge. They take turns on the counters. -->
<ps_hwpc_eventlist class="PAPI">
  <ps_hwpc_event type="preset" name="PAPI_BR_CN"/>
  <ps_hwpc_event type="preset" name="PAPI_BR_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_BR_MSP"/>
  <ps_hwpc_event type="preset" name="PAPI_BR_NTK"/>
  <ps_hwpc_event type="preset" name="PAPI_FDV_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_L1_DCM"/>
  <ps_hwpc_event type="preset" name="PAPI_L1_ICM"/>
  <ps_hwpc_event type="preset" name="PAPI_L2_DCA"/>
  <ps_hwpc_event type="preset" name="PAPI_L2_ICA"/>
  <ps_hwpc_event type="preset" name="PAPI_L2_ICM"/>
  <ps_hwpc_event type="preset" name="PAPI_L2_TCM"/>
  <ps_hwpc_event type="preset" name="PAPI_L3_DCR"/>
  <ps_hwpc_event type="preset" name="PAPI_L3_ICA"/>
  <ps_hwpc_event type="preset" name="PAPI_L3_TCA"/>
  <ps_hwpc_event type="preset" name="PAPI_L3_TCM"/>
  <ps_hwpc_event type="preset" name="PAPI_L3_TCW"/>
  <ps_hwpc_event type="preset" name="PAPI_LD_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_SR_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_STL_ICY"/>
  <ps_hwpc_event type="preset" name="PAPI_TLB_IM"/>
  <ps_hwpc_event type="preset" name="PAPI_TOT_CYC"/>
  <ps_hwpc_event type="preset" name="PAPI_TOT_INS"/>
</ps_hwpc_eventlist>
