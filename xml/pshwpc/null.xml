<?xml version="1.0" encoding="UTF-8"?>
<!-- No events: only times, memory and the other figures that are always recorded. -->
<ps_hwpc_eventlist class="null"/>
