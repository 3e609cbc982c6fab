<?xml version="1.0" encoding="UTF-8"?>
<!-- Branches, and how well they are predicted. -->
<ps_hwpc_eventlist class="PAPI">
  <ps_hwpc_event type="preset" name="PAPI_TOT_CYC"/>
  <ps_hwpc_event type="preset" name="PAPI_TOT_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_BR_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_BR_CN"/>
  <ps_hwpc_event type="preset" name="PAPI_BR_TKN"/>
  <ps_hwpc_event type="preset" name="PAPI_BR_MSP"/>
</ps_hwpc_eventlist>
