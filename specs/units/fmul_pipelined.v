// A multiplier in two stages that flushes subnormal results to zero and takes no subnormal operand.
module fmul_pipelined #(parameter E = 5, M = 10) (
  input clk, rst, enable, input [E+M:0] x, y, output reg [E+M:0] result, output reg valid
);
  localparam BIAS = (1 << (E - 1)) - 1, W = 2 * M + 2;
  wire [E-1:0] xe = x[E+M-1:M], ye = y[E+M-1:M];

  reg [W-1:0] product;
  reg signed [E+1:0] power;
  reg sign, zero, special, nan, busy;
  always @(posedge clk) begin
    busy <= enable && !rst;
    if (enable) begin
      product <= {1'b1, x[M-1:0]} * {1'b1, y[M-1:0]};
      power <= xe + ye - BIAS;
      sign <= x[E+M] ^ y[E+M];
      zero <= xe == 0 || ye == 0;
      special <= &xe || &ye;
      nan <= (&xe && |x[M-1:0]) || (&ye && |y[M-1:0]);
    end
  end

  wire [W-1:0] moved = product[W-1] ? product : product << 1;
  wire up = moved[M] & (moved[M+1] | (|moved[M-1:0]));
  wire [M:0] fraction = moved[W-2:M+1] + up;
  // A product of 2 or more is too far below 4 to be rounded up to it.
  wire signed [E+1:0] raised = power + (product[W-1] | fraction[M]);
  always @(posedge clk) begin
    valid <= busy && !rst;
    if (rst) result <= 0;
    else if (nan || (special && zero)) result <= {(E+M+1){1'b1}};
    else if (special || raised >= (1 << E) - 1) result <= {sign, {E{1'b1}}, {M{1'b0}}};
    else if (zero || raised <= 0) result <= {sign, {(E+M){1'b0}}};
    else result <= {sign, raised[E-1:0], fraction[M-1:0]};
  end
endmodule
