<?xml version="1.0" encoding="UTF-8"?>
<!-- Accesses and misses at each level of cache. -->
<ps_hwpc_eventlist class="PAPI">
  <ps_hwpc_event type="preset" name="PAPI_TOT_CYC"/>
  <ps_hwpc_event type="preset" name="PAPI_TOT_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_L1_DCA"/>
  <ps_hwpc_event type="preset" name="PAPI_L1_DCM"/>
  <ps_hwpc_event type="preset" name="PAPI_L1_ICM"/>
  <ps_hwpc_event type="preset" name="PAPI_L1_TCM"/>
  <ps_hwpc_event type="preset" name="PAPI_L2_DCA"/>
  <ps_hwpc_event type="preset" name="PAPI_L2_ICA"/>
  <ps_hwpc_event type="preset" name="PAPI_L2_ICM"/>
  <ps_hwpc_event type="preset" name="PAPI_L2_TCM"/>
  <ps_hwpc_event type="preset" name="PAPI_L3_TCA"/>
  <ps_hwpc_event type="preset" name="PAPI_L3_TCM"/>
</ps_hwpc_eventlist>
