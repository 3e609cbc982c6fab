<?xml version="1.0" encoding="UTF-8"?>
<!-- Takes our namespace out of a file, which leaves what PerfSuite's DTDs describe. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns:psx="urn:perfsuite-rs:record">
  <xsl:template match="psx:* | @psx:*"/>
  <xsl:template match="@*"><xsl:copy/></xsl:template>
  <!-- A copy would keep the namespace's declaration. -->
  <xsl:template match="*">
    <xsl:element name="{name()}"><xsl:apply-templates select="@* | node()"/></xsl:element>
  </xsl:template>
</xsl:stylesheet>
