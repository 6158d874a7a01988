"""Stand-ins for nvidia-smi that need no shared data."""


def report_of(gpus, memory_mib=16384, name="Test GPU", architecture="", driver="570.1"):
    """A small report. GPU N is at the PCI address 0000:1N:00."""
    entries = "".join(
        f"<gpu id='00000000:1{n}:00.0'><product_name>{name}</product_name><uuid>GPU-{n}</uuid>"
        f"<product_architecture>{architecture}</product_architecture>"
        f"<fb_memory_usage><total>{memory_mib} MiB</total><used>0 MiB</used></fb_memory_usage></gpu>"
        for n in range(gpus)
    )
    return f"<nvidia_smi_log><driver_version>{driver}</driver_version>{entries}</nvidia_smi_log>"


def eight_v100s(driver="535.183.01"):
    return report_of(8, 16384, "Tesla V100-SXM2-16GB", "Volta", driver)
