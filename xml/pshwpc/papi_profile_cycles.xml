<?xml version="1.0" encoding="UTF-8"?>
<!-- A sample of the program counter every ten million cycles. -->
<ps_hwpc_profile class="PAPI">
  <ps_hwpc_event type="preset" name="PAPI_TOT_CYC" threshold="10000000"/>
</ps_hwpc_profile>
