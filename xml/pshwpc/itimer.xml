<?xml version="1.0" encoding="UTF-8"?>
<!-- Samples of the program counter by CPU time. It needs no hardware counters. -->
<ps_hwpc_profile class="itimer"/>
