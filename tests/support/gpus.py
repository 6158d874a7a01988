"""Stand-ins for nvidia-smi that need no shared data."""


def report_of(gpus, memory_mib=16384):
    """A small report. GPU N is at the PCI address 0000:1N:00."""
    entries = "".join(
        f"<gpu id='00000000:1{n}:00.0'><product_name>Test GPU</product_name><uuid>GPU-{n}</uuid>"
        f"<fb_memory_usage><total>{memory_mib} MiB</total><used>0 MiB</used></fb_memory_usage></gpu>"
        for n in range(gpus)
    )
    return f"<nvidia_smi_log><driver_version>570.1</driver_version>{entries}</nvidia_smi_log>"
