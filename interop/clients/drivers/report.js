// What the JavaScript drivers share: their arguments, and the last line that they print.
export const url = process.argv[2];
export const call = JSON.parse(process.argv[3]);

// report runs a client up to its tool call, prints OK or FAIL with the client's message, and exits.
export async function report(connectAndCall) {
  try {
    const result = await connectAndCall();
    if (result.isError) throw new Error(result.content[0]?.text);
    console.log('\nOK');
  } catch (error) {
    console.log('\nFAIL', `${error.message} ${error.cause?.code ?? ''}`.replace(/\s+/g, ' '));
  }
  process.exit();
}
