<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
	<driver_version>570.86.15</driver_version>
	<attached_gpus>2</attached_gpus>
	<gpu id="00000000:1B:00.0">
		<product_name>NVIDIA H100 80GB HBM3</product_name>
		<uuid>GPU-00000001</uuid>
		<gpu_recovery_action>None</gpu_recovery_action>
		<pci>
			<pci_device_id>233010DE</pci_device_id>
			<pci_gpu_link_info>
				<pcie_gen><max_link_gen>5</max_link_gen><current_link_gen>5</current_link_gen></pcie_gen>
				<link_widths>
					<max_link_width>16x</max_link_width>
					<current_link_width>16x</current_link_width>
				</link_widths>
			</pci_gpu_link_info>
		</pci>
		<performance_state>P0</performance_state>
		<clocks_event_reasons>
			<clocks_event_reason_hw_power_brake_slowdown>Not Active</clocks_event_reason_hw_power_brake_slowdown>
		</clocks_event_reasons>
		<ecc_errors>
			<volatile><dram_uncorrectable>0</dram_uncorrectable></volatile>
			<aggregate><sram_threshold_exceeded>No</sram_threshold_exceeded></aggregate>
			<unrepairable_memory>No</unrepairable_memory>
		</ecc_errors>
		<gpu_power_readings>
			<current_power_limit>700.00 W</current_power_limit>
			<default_power_limit>700.00 W</default_power_limit>
		</gpu_power_readings>
		<module_power_readings><current_power_limit>N/A</current_power_limit></module_power_readings>
		<fabric>
			<state>Completed</state>
			<status>Success</status>
			<health><bandwidth>Full</bandwidth></health>
		</fabric>
	</gpu>
	<gpu id="00000000:9B:00.0">
		<product_name>NVIDIA H100 80GB HBM3</product_name>
		<uuid>GPU-00000002</uuid>
		<gpu_recovery_action>None</gpu_recovery_action>
		<pci>
			<pci_device_id>233010DE</pci_device_id>
			<pci_gpu_link_info>
				<pcie_gen><max_link_gen>5</max_link_gen><current_link_gen>5</current_link_gen></pcie_gen>
				<link_widths>
					<max_link_width>16x</max_link_width>
					<current_link_width>16x</current_link_width>
				</link_widths>
			</pci_gpu_link_info>
		</pci>
		<performance_state>P0</performance_state>
		<clocks_event_reasons>
			<clocks_event_reason_hw_power_brake_slowdown>Not Active</clocks_event_reason_hw_power_brake_slowdown>
		</clocks_event_reasons>
		<ecc_errors>
			<volatile><dram_uncorrectable>0</dram_uncorrectable></volatile>
			<aggregate><sram_threshold_exceeded>No</sram_threshold_exceeded></aggregate>
			<unrepairable_memory>No</unrepairable_memory>
		</ecc_errors>
		<gpu_power_readings>
			<current_power_limit>700.00 W</current_power_limit>
			<default_power_limit>700.00 W</default_power_limit>
		</gpu_power_readings>
		<module_power_readings><current_power_limit>N/A</current_power_limit></module_power_readings>
		<fabric>
			<state>Completed</state>
			<status>Success</status>
			<health><bandwidth>Full</bandwidth></health>
		</fabric>
	</gpu>
</nvidia_smi_log>
