showSummary();
showCauses();
showClocks();
showExpiries();
showTable();
