<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x00000003" complete_nodeset="0x00000003" gp_index="51">
    <object type="Package" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="25">
      <object type="NUMANode" os_index="0" local_memory="17179869184" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="1"/>
      <object type="Core" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="3">
        <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="2"/>
      </object>
      <object type="Core" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="5">
        <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="4"/>
      </object>
      <object type="Core" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="7">
        <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="6"/>
      </object>
      <object type="Core" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="9">
        <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="8"/>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-7f]" gp_index="24">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[10-11]" pci_busid="0000:00:01.0" pci_type="0604 [10b5:0001] [0000:0000] 00" gp_index="16">
          <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0302 [10de:0001] [0000:0000] 00" gp_index="13">
            <object type="OSDev" name="opencl0d0" osdev_type="5" subtype="OpenCL" gp_index="10"/>
            <object type="OSDev" name="cuda0" osdev_type="5" subtype="CUDA" gp_index="11">
              <info name="GPUModel" value="Model A100"/>
            </object>
            <object type="OSDev" name="nvml0" osdev_type="1" subtype="NVML" gp_index="12">
              <info name="NVIDIAUUID" value="GPU-0000"/>
            </object>
          </object>
          <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0207 [15b3:0001] [0000:0000] 00" gp_index="15">
            <object type="OSDev" name="mlx5_0" osdev_type="3" gp_index="14"/>
          </object>
        </object>
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[20-21]" pci_busid="0000:00:02.0" pci_type="0604 [10b5:0001] [0000:0000] 00" gp_index="23">
          <object type="PCIDev" pci_busid="0000:20:00.0" pci_type="0302 [10de:0001] [0000:0000] 00" gp_index="20">
            <object type="OSDev" name="opencl0d1" osdev_type="5" subtype="OpenCL" gp_index="17"/>
            <object type="OSDev" name="cuda1" osdev_type="5" subtype="CUDA" gp_index="18">
              <info name="GPUModel" value="Model A100"/>
            </object>
            <object type="OSDev" name="nvml1" osdev_type="1" subtype="NVML" gp_index="19">
              <info name="NVIDIAUUID" value="GPU-1111"/>
            </object>
          </object>
          <object type="PCIDev" pci_busid="0000:21:00.0" pci_type="0207 [15b3:0001] [0000:0000] 00" gp_index="22">
            <object type="OSDev" name="mlx5_1" osdev_type="3" gp_index="21"/>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x000000f0" complete_cpuset="0x000000f0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="50">
      <object type="NUMANode" os_index="1" local_memory="17179869184" cpuset="0x000000f0" complete_cpuset="0x000000f0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="26"/>
      <object type="Core" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="28">
        <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="27"/>
      </object>
      <object type="Core" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="30">
        <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="29"/>
      </object>
      <object type="Core" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="32">
        <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="31"/>
      </object>
      <object type="Core" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="34">
        <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="33"/>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[80-ff]" gp_index="49">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[90-91]" pci_busid="0000:80:01.0" pci_type="0604 [10b5:0001] [0000:0000] 00" gp_index="41">
          <object type="PCIDev" pci_busid="0000:90:00.0" pci_type="0302 [10de:0001] [0000:0000] 00" gp_index="38">
            <object type="OSDev" name="opencl0d2" osdev_type="5" subtype="OpenCL" gp_index="35"/>
            <object type="OSDev" name="cuda2" osdev_type="5" subtype="CUDA" gp_index="36">
              <info name="GPUModel" value="Model A100"/>
            </object>
            <object type="OSDev" name="nvml2" osdev_type="1" subtype="NVML" gp_index="37">
              <info name="NVIDIAUUID" value="GPU-2222"/>
            </object>
          </object>
          <object type="PCIDev" pci_busid="0000:91:00.0" pci_type="0207 [15b3:0001] [0000:0000] 00" gp_index="40">
            <object type="OSDev" name="mlx5_2" osdev_type="3" gp_index="39"/>
          </object>
        </object>
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[a0-a1]" pci_busid="0000:80:02.0" pci_type="0604 [10b5:0001] [0000:0000] 00" gp_index="48">
          <object type="PCIDev" pci_busid="0000:a0:00.0" pci_type="0302 [10de:0001] [0000:0000] 00" gp_index="45">
            <object type="OSDev" name="opencl0d3" osdev_type="5" subtype="OpenCL" gp_index="42"/>
            <object type="OSDev" name="cuda3" osdev_type="5" subtype="CUDA" gp_index="43">
              <info name="GPUModel" value="Model A100"/>
            </object>
            <object type="OSDev" name="nvml3" osdev_type="1" subtype="NVML" gp_index="44">
              <info name="NVIDIAUUID" value="GPU-3333"/>
            </object>
          </object>
          <object type="PCIDev" pci_busid="0000:a1:00.0" pci_type="0207 [15b3:0001] [0000:0000] 00" gp_index="47">
            <object type="OSDev" name="mlx5_3" osdev_type="3" gp_index="46"/>
          </object>
        </object>
      </object>
    </object>
  </object>
</topology>
