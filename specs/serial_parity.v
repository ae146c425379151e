// The parity of three bits, as a self-feeding circuit. The register without an initial value is
// the input. docs/aiger.md has the Yosys script that makes serial_parity.aag of this file.
module serial_parity (input clk, output odd, output attention);
  reg [2:0] bits;
  reg even = 1;
  always @(posedge clk) begin
    bits <= bits >> 1;
    even <= even ^ bits[0];
  end
  assign odd = !even;
  assign attention = bits == 0;
endmodule
