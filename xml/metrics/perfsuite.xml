<?xml version="1.0" encoding="UTF-8"?>
<!-- The statistics of PerfSuite's text report, in its order and under its labels. -->
<psmetrics class="PAPI" xmlns:psx="urn:perfsuite-rs:record">
  <metric namespace="PAPI" psx:better="higher">
    <name>flops_per_cycle</name>
    <description>Floating point operations per cycle</description>
    <definition><apply>
      <divide><ci>PAPI_FP_OPS</ci><ci>PAPI_TOT_CYC</ci></divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="higher" psx:summary="no">
    <name>flops_per_instruction</name>
    <description>Floating point operations per graduated instruction</description>
    <definition><apply>
      <divide><ci>PAPI_FP_OPS</ci><ci>PAPI_TOT_INS</ci></divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="higher">
    <name>ipc</name>
    <description>Graduated instructions per cycle</description>
    <definition><apply>
      <divide><ci>PAPI_TOT_INS</ci><ci>PAPI_TOT_CYC</ci></divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="higher" psx:summary="no">
    <name>instructions_per_l1i_miss</name>
    <description>Graduated instructions per level 1 instruction cache miss</description>
    <definition><apply>
      <divide><ci>PAPI_TOT_INS</ci><ci>PAPI_L1_ICM</ci></divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="lower">
    <name>no_issue_percent</name>
    <description>Percentage of cycles with no instruction issued</description>
    <definition><apply>
      <divide>
        <times><cn>100</cn><ci>PAPI_STL_ICY</ci></times>
        <ci>PAPI_TOT_CYC</ci>
      </divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="lower" psx:summary="no">
    <name>loads_stores_per_flop</name>
    <description>Graduated loads and stores per floating point operation</description>
    <definition><apply>
      <divide>
        <plus><ci>PAPI_LD_INS</ci><ci>PAPI_SR_INS</ci></plus>
        <ci>PAPI_FP_OPS</ci>
      </divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="lower">
    <name>l2_data_miss_ratio</name>
    <description>Level 2 cache miss ratio (data), data cache miss counts derived</description>
    <definition><apply>
      <divide>
        <minus><ci>PAPI_L2_TCM</ci><ci>PAPI_L2_ICM</ci></minus>
        <ci>PAPI_L2_DCA</ci>
      </divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="lower" psx:summary="no">
    <name>l2_instruction_miss_ratio</name>
    <description>Level 2 cache miss ratio (instruction)</description>
    <definition><apply>
      <divide><ci>PAPI_L2_ICM</ci><ci>PAPI_L2_ICA</ci></divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="lower">
    <name>l3_miss_ratio</name>
    <description>Level 3 cache miss ratio</description>
    <definition><apply>
      <divide><ci>PAPI_L3_TCM</ci><ci>PAPI_L3_TCA</ci></divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:summary="no">
    <name>l1_bandwidth_mb_s</name>
    <description>Bandwidth used to level 1 cache (MB/s)</description>
    <definition><apply>
      <divide>
        <times><ci>PAPI_L1_TCM</ci><ci>l1cacheline</ci></times>
        <times><ci>cpusecs</ci><cn>1000000</cn></times>
      </divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:summary="no">
    <name>l2_bandwidth_mb_s</name>
    <description>Bandwidth used to level 2 cache (MB/s)</description>
    <definition><apply>
      <divide>
        <times><ci>PAPI_L2_TCM</ci><ci>l2cacheline</ci></times>
        <times><ci>cpusecs</ci><cn>1000000</cn></times>
      </divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:summary="no">
    <name>l3_bandwidth_mb_s</name>
    <description>Bandwidth used to level 3 cache (MB/s)</description>
    <definition><apply>
      <divide>
        <times><ci>PAPI_L3_TCM</ci><ci>l3cacheline</ci></times>
        <times><ci>cpusecs</ci><cn>1000000</cn></times>
      </divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="higher" psx:summary="no">
    <name>mflops_cycles</name>
    <description>MFLOPS (cycles)</description>
    <definition><apply>
      <divide>
        <times><ci>PAPI_FP_OPS</ci><ci>mhz</ci></times>
        <ci>PAPI_TOT_CYC</ci>
      </divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="higher">
    <name>mflops</name>
    <description>MFLOPS (wall clock)</description>
    <definition><apply>
      <divide>
        <ci>PAPI_FP_OPS</ci>
        <times><ci>wallsecs</ci><cn>1000000</cn></times>
      </divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="higher" psx:summary="no">
    <name>mips_cycles</name>
    <description>MIPS (cycles)</description>
    <definition><apply>
      <divide>
        <times><ci>PAPI_TOT_INS</ci><ci>mhz</ci></times>
        <ci>PAPI_TOT_CYC</ci>
      </divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="higher" psx:summary="no">
    <name>mips</name>
    <description>MIPS (wall clock)</description>
    <definition><apply>
      <divide>
        <ci>PAPI_TOT_INS</ci>
        <times><ci>wallsecs</ci><cn>1000000</cn></times>
      </divide>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="lower" psx:summary="no">
    <name>cpu_seconds</name>
    <description>CPU time (seconds)</description>
    <definition><apply>
      <ci>cpusecs</ci>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="lower" psx:summary="no">
    <name>wall_seconds</name>
    <description>Wall clock time (seconds)</description>
    <definition><apply>
      <ci>wallsecs</ci>
    </apply></definition>
  </metric>
  <metric namespace="PAPI" psx:better="higher" psx:summary="no">
    <name>cpu_utilization_percent</name>
    <description>% CPU utilization</description>
    <definition><apply>
      <divide><times><cn>100</cn><ci>cpusecs</ci></times><ci>wallsecs</ci></divide>
    </apply></definition>
  </metric>
</psmetrics>
