<?xml version="1.0" encoding="UTF-8"?>
<!-- Misses of the TLBs, against the loads and stores that cause them. -->
<ps_hwpc_eventlist class="PAPI">
  <ps_hwpc_event type="preset" name="PAPI_TOT_CYC"/>
  <ps_hwpc_event type="preset" name="PAPI_TOT_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_TLB_DM"/>
  <ps_hwpc_event type="preset" name="PAPI_TLB_IM"/>
  <ps_hwpc_event type="preset" name="PAPI_LD_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_SR_INS"/>
</ps_hwpc_eventlist>
