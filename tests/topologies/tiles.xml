<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x00000fff" complete_cpuset="0x00000fff" nodeset="0x0000000f" complete_nodeset="0x0000000f" gp_index="144">
    <object type="Package" os_index="0" cpuset="0x00000fff" complete_cpuset="0x00000fff" nodeset="0x0000000f" complete_nodeset="0x0000000f" gp_index="143">
      <object type="Group" kind="1" subkind="0" cpuset="0x0000003f" complete_cpuset="0x0000003f" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="124">
        <object type="NUMANode" os_index="0" local_memory="17179869184" cpuset="0x0000003f" complete_cpuset="0x0000003f" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="107"/>
        <object type="NUMANode" os_index="3" local_memory="4294967296" subtype="MCDRAM" cpuset="0x0000003f" complete_cpuset="0x0000003f" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="108"/>
        <object type="L2Cache" cache_size="1048576" depth="2" cache_type="0" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="113">
          <object type="Core" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="110">
            <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="109"/>
          </object>
          <object type="Core" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="112">
            <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="111"/>
          </object>
        </object>
        <object type="L2Cache" cache_size="1048576" depth="2" cache_type="0" cpuset="0x0000000c" complete_cpuset="0x0000000c" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="118">
          <object type="Core" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="115">
            <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="114"/>
          </object>
          <object type="Core" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="117">
            <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="116"/>
          </object>
        </object>
        <object type="L2Cache" cache_size="1048576" depth="2" cache_type="0" cpuset="0x00000030" complete_cpuset="0x00000030" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="123">
          <object type="Core" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="120">
            <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="119"/>
          </object>
          <object type="Core" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="122">
            <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000009" complete_nodeset="0x00000009" gp_index="121"/>
          </object>
        </object>
      </object>
      <object type="Group" kind="1" subkind="0" cpuset="0x00000fc0" complete_cpuset="0x00000fc0" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="142">
        <object type="NUMANode" os_index="1" local_memory="17179869184" cpuset="0x00000fc0" complete_cpuset="0x00000fc0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="125"/>
        <object type="NUMANode" os_index="2" local_memory="4294967296" subtype="MCDRAM" cpuset="0x00000fc0" complete_cpuset="0x00000fc0" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="126"/>
        <object type="L2Cache" cache_size="1048576" depth="2" cache_type="0" cpuset="0x000000c0" complete_cpuset="0x000000c0" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="131">
          <object type="Core" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="128">
            <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="127"/>
          </object>
          <object type="Core" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="130">
            <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="129"/>
          </object>
        </object>
        <object type="L2Cache" cache_size="1048576" depth="2" cache_type="0" cpuset="0x00000300" complete_cpuset="0x00000300" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="136">
          <object type="Core" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="133">
            <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="132"/>
          </object>
          <object type="Core" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="135">
            <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="134"/>
          </object>
        </object>
        <object type="L2Cache" cache_size="1048576" depth="2" cache_type="0" cpuset="0x00000c00" complete_cpuset="0x00000c00" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="141">
          <object type="Core" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="138">
            <object type="PU" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="137"/>
          </object>
          <object type="Core" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="140">
            <object type="PU" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000006" complete_nodeset="0x00000006" gp_index="139"/>
          </object>
        </object>
      </object>
    </object>
  </object>
</topology>
