/* bcc includes this; the probes need nothing from it. */
