/* The speed of the way from a GPU to the host's memory. */
#ifndef GPUBLAS_PCI_LINK_H
#define GPUBLAS_PCI_LINK_H

/* Bytes a second, one way, for the device with this folder in sysfs. If that tells nothing, the
 * link is the one that GPUs of this compute capability came with. */
double pci_link_rate(const char *folder, int capability);

#endif
