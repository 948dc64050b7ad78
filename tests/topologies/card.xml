<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x000fffff" complete_cpuset="0x000fffff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="106">
    <object type="NUMANode" os_index="0" local_memory="8589934592" cpuset="0x000fffff" complete_cpuset="0x000fffff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="79"/>
    <object type="Package" os_index="0" cpuset="0x000fffff" complete_cpuset="0x000fffff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="105">
      <info name="CPUVendor" value="GenuineIntel"/>
      <info name="CPUFamilyNumber" value="11"/>
      <object type="Core" os_index="4" cpuset="0x000e0001" complete_cpuset="0x000e0001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="84">
        <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="80"/>
        <object type="PU" os_index="17" cpuset="0x00020000" complete_cpuset="0x00020000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="81"/>
        <object type="PU" os_index="18" cpuset="0x00040000" complete_cpuset="0x00040000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="82"/>
        <object type="PU" os_index="19" cpuset="0x00080000" complete_cpuset="0x00080000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="83"/>
      </object>
      <object type="Core" os_index="0" cpuset="0x0000001e" complete_cpuset="0x0000001e" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="89">
        <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="85"/>
        <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="86"/>
        <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="87"/>
        <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="88"/>
      </object>
      <object type="Core" os_index="1" cpuset="0x000001e0" complete_cpuset="0x000001e0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="94">
        <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="90"/>
        <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="91"/>
        <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="92"/>
        <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="93"/>
      </object>
      <object type="Core" os_index="2" cpuset="0x00001e00" complete_cpuset="0x00001e00" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="99">
        <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="95"/>
        <object type="PU" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="96"/>
        <object type="PU" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="97"/>
        <object type="PU" os_index="12" cpuset="0x00001000" complete_cpuset="0x00001000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="98"/>
      </object>
      <object type="Core" os_index="3" cpuset="0x0001e000" complete_cpuset="0x0001e000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="104">
        <object type="PU" os_index="13" cpuset="0x00002000" complete_cpuset="0x00002000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="100"/>
        <object type="PU" os_index="14" cpuset="0x00004000" complete_cpuset="0x00004000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="101"/>
        <object type="PU" os_index="15" cpuset="0x00008000" complete_cpuset="0x00008000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="102"/>
        <object type="PU" os_index="16" cpuset="0x00010000" complete_cpuset="0x00010000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="103"/>
      </object>
    </object>
  </object>
</topology>
