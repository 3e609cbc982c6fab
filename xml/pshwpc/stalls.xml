<?xml version="1.0" encoding="UTF-8"?>
<!-- Cycles in which nothing is issued or completed, and what they wait for. -->
<ps_hwpc_eventlist class="PAPI">
  <ps_hwpc_event type="preset" name="PAPI_TOT_CYC"/>
  <ps_hwpc_event type="preset" name="PAPI_TOT_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_STL_ICY"/>
  <ps_hwpc_event type="preset" name="PAPI_STL_CCY"/>
  <ps_hwpc_event type="preset" name="PAPI_RES_STL"/>
  <ps_hwpc_event type="preset" name="PAPI_MEM_RCY"/>
  <ps_hwpc_event type="preset" name="PAPI_MEM_WCY"/>
</ps_hwpc_eventlist>
